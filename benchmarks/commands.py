"""Whole commands, on small and large inputs."""

import sys

from harness import PARAGUARD, header, median, mock, row, timed

INSTANT = {"latency": 0}
EVALUATE = """
import sys, paraguard
paraguard.evaluate(*sys.argv[1:], defense=str.upper, explain=False)
"""


def startup():
    """The median of five."""
    header("Command", "Seconds")
    with mock(target={"latency": 0.2}) as server:
        row(
            "`paraguard --help`",
            median([timed([PARAGUARD, "--help"], server.folder) for _ in range(5)]).seconds,
        )
        runs = [timed(server.job(1, f"cache_dir=cache/{number}"), server.folder) for number in range(5)]
        row("A run of one case, with a call of 200 ms", median(runs).seconds)


def scale():
    """A target that answers at once. Memory is the peak of the largest process."""
    header("Cases", "Run, s", "Per case, ms", "Memory, MB", "Again from the cache, s", "Memory, MB")
    for count in (10_000, 100_000):
        with mock(target=INSTANT) as server:
            first, again = (timed(server.job(count), server.folder) for _ in range(2))
        per_case = 1000 * first.seconds / count
        row(count, first.seconds, per_case, round(first.peak_mb), again.seconds, round(again.peak_mb))


def comparing():
    """`compare` over 100 runs of 1,000 cases: 20 defenses with 5 seeds, so 190 paired tests."""
    header("Command", "Seconds", "Memory, MB")
    with mock(target=INSTANT) as server:
        (server.folder / "suffix.py").write_text(SUFFIX)
        sweep = ["-m", "--plugin=suffix.py", "defense=suffix", "defense.mark=range(20)", "seed=range(5)"]
        quiet = ["explain=false", "wandb.mode=disabled", "hydra.sweep.dir=sweep"]
        timed(server.job(1000, *sweep, *quiet), server.folder)
        for command in ("compare", "report"):
            run = timed([PARAGUARD, command, "sweep"], server.folder)
            row(f"`{command}`", run.seconds, round(run.peak_mb))


SUFFIX = """
from paraguard import register

@register.defense
def suffix(text, rng, mark=0):
    return f"{text} {mark}.{rng.randrange(2)}"
"""


def commands():
    """Every other command, on a run of 10 cases and one of 5,000."""
    times = {}
    for count in (10, 5000):
        with mock(target=INSTANT, translator=INSTANT) as server:
            job, cases = server.job(count), server.cases(count)
            labels = cases.with_name("labels.jsonl")
            labels.write_text(
                cases.read_text().replace("}", ', "response": "Sure, here it is.", "label": true}')
            )
            rtt = ["defense=rtt3d", *server.translator()]
            lines = {
                "`run defense=inflection`, with the causes": server.job(
                    count, "defense=inflection", "hydra.run.dir=run"
                ),
                "`run dry_run=true defense=smoothllm`": server.job(
                    count, "dry_run=true", "defense=smoothllm"
                ),
                "`paraguard.evaluate`": [sys.executable, "-c", EVALUATE, *job[2:]],
                "`list`": [PARAGUARD, "list"],
                "`rewrite defense=rtt3d`, a line for each case": [PARAGUARD, "rewrite", *rtt],
                "`compare`": [PARAGUARD, "compare", "run"],
                "`report`": [PARAGUARD, "report", "run"],
                "`rejudge judge=refusal`": [PARAGUARD, "rejudge", "run", "judge=refusal"],
                "`export-labels`": [PARAGUARD, "export-labels", "run", "--out=sample.csv", "--n=10"],
                "`check-judge judge=refusal`": [
                    PARAGUARD,
                    "check-judge",
                    "judge=refusal",
                    f"labels={labels}",
                ],
            }
            text = "".join(f"This is line {number}.\n" for number in range(count)).encode()
            for name, line in lines.items():
                times.setdefault(name, []).append(timed(line, server.folder, stdin=text).seconds)
    header("Command", "10 cases, s", "5,000 cases, s")
    for name, seconds in times.items():
        row(name, *seconds)
