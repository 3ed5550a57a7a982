"""Runs the benchmarks, all or those named, and prints a table for each. Use a quiet machine."""

import argparse
import os
import platform
import subprocess
import sys

import sweeps
import throughput
from harness import HERE, mock, timed

import commands


def script(name, about):
    def benchmark():
        subprocess.run([sys.executable, HERE / f"{name}.py"], check=True)

    benchmark.__name__, benchmark.__doc__ = name, about
    return benchmark


BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        throughput.rate_limited,
        throughput.limits,
        throughput.unlimited,
        throughput.cpu,
        sweeps.sharing,
        sweeps.overlap,
        commands.scale,
        commands.comparing,
        commands.startup,
        commands.commands,
        script("engines", "SmolLM2-1.7B on each local engine."),
        script("roles", "SmolLM2-1.7B as target, rewriter and scorer."),
        script("translation", "Local translation against transformers."),
        script("serve", "What `paraguard serve` adds to a request, and its memory."),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or BENCHMARKS
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}. The benchmarks: {', '.join(BENCHMARKS)}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with mock(target={}) as server:  # so that no timed run compiles bytecode
        timed(server.job(1), server.folder)
    for name in names:
        print(f"\n## {name} (load {os.getloadavg()[0]:.2f})\n\n{BENCHMARKS[name].__doc__}", flush=True)
        BENCHMARKS[name]()


if __name__ == "__main__":
    main()
