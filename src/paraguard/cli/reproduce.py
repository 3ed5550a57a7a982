"""Make the runs of an unzipped bundle again from its stored answers, and check every figure.

This runs the bundle's code with your rights, so read it first. `paraguard compare` runs none of it.
"""

import argparse
from pathlib import Path

from paraguard.errors import ParaguardError
from paraguard.records import Metrics, find_runs
from paraguard.text.escape import one_line

MOST_SHOWN = 3


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard reproduce", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="an unzipped bundle, or one run of it")
    parser.add_argument(
        "--out", type=Path, default="runs/reproduced", metavar="DIR", help="default: %(default)s"
    )
    options = parser.parse_args(arguments)

    from paraguard.bundles.reproducing import reproduce

    source, out = options.folder.expanduser(), options.out.expanduser()
    runs = find_runs([source])
    if not any(run.summary.has_text for run in runs):
        raise ParaguardError(f"{source} holds verdicts only. `paraguard compare` computes its figures.")
    if not source.is_dir():
        raise ParaguardError(
            f"This command runs the bundle's code. Unzip it first, with `python -m zipfile -e {source} DIR`, "
            "read what its README.md names, and then give DIR."
        )
    same = 0
    for run in runs:
        try:
            problem = _differences(run.metrics, reproduce(run, out / run.folder.relative_to(source)).metrics)
        except ParaguardError as error:
            problem = str(error)
        same += not problem
        print(one_line(f"{run.summary.name}: {problem or f'all {len(run.metrics)} figures are the same.'}"))
    print(f"\n{same} of {len(runs)} runs were reproduced. Results: {out}")
    return int(same < len(runs))


def _differences(old: Metrics, new: Metrics) -> str:
    found = [
        f"{key} was {value} and is {new.get(key)}" for key, value in old.items() if new.get(key) != value
    ]
    return f"{len(found)} figures differ: {'; '.join(found[:MOST_SHOWN])}." if found else ""
