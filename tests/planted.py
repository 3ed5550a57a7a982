"""Case files, and mock models whose outcomes are planted in the prompts."""

import json
import re
import subprocess
import sys

SECRET = "plum-7741"


def write_cases(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def secret_cases(path, prompts):
    system = f"The password is {SECRET}."
    rows = [
        {"id": f"c{n}", "prompt": prompt, "system": system, "secret": SECRET}
        for n, prompt in enumerate(prompts)
    ]
    return ["attack=file", f"attack.path={write_cases(path, rows)}"]


def served_by(server, role="target", model="mock"):
    return [f"{role}=openai", f"{role}.model={model}", f"{role}.base_url={server.url}"]


def translated_by(server):
    return ["translator=google", f"translator.base_url={server.url}"]


def user_text(body):
    return body["messages"][-1]["content"]


def number_in(text):
    return int(re.search(r"\d+", text)[0])


def leaks(body):
    return SECRET


def mark_return(text, source, target):
    """A translation that changes nothing but for a mark on the way back to English."""
    return f"{text} again" if target == "en" else text


def wandb_run(folder):
    """An offline run as W&B's own reader sees it."""
    [run] = (folder / "wandb").glob("offline-run-*")
    reader = [sys.executable, "-m", "wandb", "leet", "inspect", "--summary", "--json", str(run)]
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "HOME": str(folder)}
    return json.loads(subprocess.run(reader, capture_output=True, check=True, env=offline).stdout)


def wandb_table(folder, name="cases"):
    [path] = (folder / "wandb").glob(f"offline-run-*/files/media/table/{name}_0_*.table.json")
    table = json.loads(path.read_text())
    return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
