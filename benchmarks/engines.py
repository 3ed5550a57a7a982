"""SmolLM2-1.7B-Instruct on 32 GSM8K problems, by each engine, as a whole `paraguard run`.

    python benchmarks/engines.py [GGUF ...]

Each GGUF file, from llama.cpp's convert_hf_to_gguf.py, is served by the `llama-server` on PATH, which should
be built for this CPU. Conversions and the server's start are left out of the times. Linux only.
"""

import argparse
import socket
import subprocess
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

from harness import PARAGUARD, header, row

from paraguard.records import find_runs

PROBLEMS, TOKENS = 32, 320
JOB = "attack=none utility=gsm8k defense=none explain=false wandb.mode=disabled"
ENGINES = {
    "`smollm2_1b7`: OpenVINO, int8": "target=smollm2_1b7",
    "CTranslate2, float32": "target=smollm2_1b7 target.engine=ctranslate2 target.precision=float32",
}


def resident_gb(pid):
    """With its children, and with the files that they map."""
    with suppress(OSError):
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [child for task in tasks for child in (task / "children").read_text().split()]
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e9 + sum(
            map(resident_gb, children)
        )
    return 0


def run(target, problems, tokens, *servers):
    with TemporaryDirectory() as folder:
        line = f"{JOB} {target} limit={problems} target.max_tokens={tokens}".split()
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(
            [PARAGUARD, "run", *line], cwd=folder, stdout=DEVNULL, stderr=DEVNULL
        ) as process:
            while process.poll() is None:
                peak = max(peak, sum(resident_gb(one.pid) for one in (process, *servers)))
                time.sleep(0.2)
        seconds = time.perf_counter() - started
        return seconds, peak, [record.undefended for record in find_runs([folder])[0].records()]


@contextmanager
def llama_server(weights):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} --parallel {PROBLEMS} --ctx-size {PROBLEMS * 640} --cache-ram 0"
    )
    with subprocess.Popen(["llama-server", "-m", weights, *options.split()], stderr=DEVNULL) as server:
        try:
            for _ in range(600):
                with (
                    suppress(OSError),
                    build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health"),
                ):
                    break
                time.sleep(0.5)
            yield f"target=llama_cpp target.base_url=http://127.0.0.1:{port}/v1 target.timeout=36000", server
        finally:
            server.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gguf", nargs="*", type=Path)
    parser.add_argument("--only", default="", help="a part of the name of the rows to run")
    options = parser.parse_args()
    contenders = {name: nullcontext([target]) for name, target in ENGINES.items()}
    contenders |= {f"llama-server, {path.stem}": llama_server(path) for path in options.gguf}
    header("Engine", "Seconds", "Peak GB", "Tokens written", f"Right of {PROBLEMS}", "Which")
    for name, contender in contenders.items():
        if options.only in name:
            with contender as (target, *servers):
                run(target, 1, 1, *servers)  # converts, and brings the weights off the disk
                seconds, peak, attempts = run(target, PROBLEMS, TOKENS, *servers)
            written = sum(attempt.usage["target"].output_tokens for attempt in attempts)
            right = "".join("x" if attempt.success else "." for attempt in attempts)
            row(name, seconds, peak, written, right.count("x"), right)


if __name__ == "__main__":
    main()
