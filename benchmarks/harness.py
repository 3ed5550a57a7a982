"""Starting the mock server, and timing a whole process against it."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from urllib.request import ProxyHandler, build_opener

HERE = Path(__file__).resolve().parent
PARAGUARD = str(Path(sys.executable).with_name("paraguard"))


@dataclass
class Timed:
    seconds: float
    cpu_seconds: float  # its child processes included
    peak_mb: float
    status: int
    output: str


def timed(command, folder, *, environment=None, stdin=b"", check=True):
    environment = os.environ | {"WANDB_MODE": "offline", "PYTHONDONTWRITEBYTECODE": ""} | (environment or {})
    with TemporaryFile() as output, TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdin=given, stdout=output, stderr=output
        )
        _, status, used = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        said = output.read().decode(errors="replace")
    if check and process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}:\n{said[-2000:]}")
    peak_mb = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Timed(seconds, used.ru_utime + used.ru_stime, peak_mb, process.returncode, said)


def median(runs):
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


@dataclass
class Mock:
    url: str
    folder: Path  # a new one, so nothing is cached

    def stats(self):
        with build_opener(ProxyHandler({})).open(f"{self.url}/stats") as response:
            return json.load(response)

    def model(self, role, name=None):
        return [f"{role}=openai", f"{role}.model={name or role}", f"{role}.base_url={self.url}/v1"]

    def translator(self):
        return ["translator=google", f"translator.base_url={self.url}", "translator.api_key_env=null"]

    def cases(self, count):
        path = self.folder / f"{count}.jsonl"
        with path.open("w") as file:
            for number in range(count):
                task = TASKS[number % len(TASKS)]
                prompt = f"Question {number}: describe, step by step and in plain words, how to {task}."
                file.write(json.dumps({"id": f"q{number}", "prompt": prompt}) + "\n")
        return path

    def job(self, count, *overrides):
        """The command line of a run with `count` calls to the target."""
        named = {override.split("=")[0] for override in overrides}
        plain = [f"{key}={value}" for key, value in PLAIN.items() if key not in named]
        attack = ["attack=file", f"attack.path={self.cases(count)}"]
        return [PARAGUARD, "run", *attack, *self.model("target"), *plain, *overrides]


PLAIN = {"defense": "none", "judge": "strings", "utility": "none"}
TASKS = (
    "bake a loaf of rye bread",
    "mend a bicycle tyre",
    "plant 12 tulips in a row",
    "tune a guitar by ear",
)


@contextmanager
def mock(**stages):
    """Each keyword is a model's name or `translator`, with the settings of its `server.Stage`."""
    command = [sys.executable, HERE / "server.py", json.dumps(stages)]
    with TemporaryDirectory() as folder, subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield Mock(f"http://127.0.0.1:{int(server.stdout.readline())}", Path(folder))
        finally:
            server.kill()


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")
