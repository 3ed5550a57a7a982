"""What `paraguard run` prints last, and its exit status."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from os.path import relpath
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from paraguard.output.tables import closing, paper
from paraguard.output.terminal import say
from paraguard.output.wandb_writer import KEPT_OFFLINE
from paraguard.records import read_run
from paraguard.run.sweep import Outcome, Sweep
from paraguard.text.figures import dollars

Outcomes = Mapping[Path, Outcome]


def end_run(outcomes: Outcomes) -> int:
    [(folder, outcome)] = outcomes.items()
    _show_results(outcomes, folder)
    if outcome.wandb:
        print(outcome.wandb)
    if outcome.problem:
        say(f"error: {outcome.problem}")
    return outcome.status


def end_sweep(sweep: Sweep, plugin_options: Sequence[str]) -> int:
    outcomes = sweep.outcomes()
    _show_results(outcomes, Path(sweep.folder))
    _show_wandb(outcomes)
    by_number = {outcome.number: outcome for outcome in outcomes.values()}
    failed = [n for n in range(len(sweep.jobs)) if n not in by_number or by_number[n].status]
    if not failed:
        return 0
    say(f"\nerror: {len(failed)} of {len(sweep.jobs)} jobs failed.")
    by_problem: dict[str, list[int]] = {}
    for number in failed:
        problem = by_number[number].problem if number in by_number else None
        by_problem.setdefault(
            problem or "It was killed before it could report, or its launcher stopped waiting for it.", []
        ).append(number)
    for problem, numbers in by_problem.items():
        say(f"- {problem}")
        for number in numbers:
            say(f"    paraguard run {shlex.join([*plugin_options, *sweep.jobs[number]])}")
    say("Redo each with its command, or run the whole sweep again: no finished call is paid for twice.")
    return 1


def _show_wandb(outcomes: Outcomes) -> None:
    """One command uploads all the runs that were kept offline."""
    lines = [outcome.wandb for outcome in outcomes.values() if outcome.wandb]
    offline = [line.removeprefix(KEPT_OFFLINE) for line in lines if line.startswith(KEPT_OFFLINE)]
    for line in lines:
        if not line.startswith(KEPT_OFFLINE):
            print(line)
    if offline:
        print(KEPT_OFFLINE + " ".join(offline))


def _show_results(outcomes: Outcomes, folder: Path) -> None:
    console = Console(highlight=False)
    runs = [read_run(job) for job, outcome in outcomes.items() if outcome.has_results]
    if not runs:
        if outcomes and not any(outcome.status for outcome in outcomes.values()):
            _show_estimate(outcomes.values(), console)
        return
    if len(runs) == 1:
        closing.show(runs[0], console)
    else:
        from paraguard.output.comparison import compare

        compare(runs).show(console)
    preset = next(iter(outcomes.values())).preset
    if preset and preset.reported:
        paper.show(preset, runs, console)
    print(f"\nResults: {relpath(folder)}")


def _show_estimate(outcomes: Collection[Outcome], console: Console) -> None:
    def total(key: str) -> float | None:
        values = [outcome.spend.get(key, 0) for outcome in outcomes]
        return None if None in values else sum(filter(None, values))

    table = Table("Role", title="Dry run: calls that are not cached yet", box=box.SIMPLE_HEAD)
    counts = ("calls", "input_tokens", "output_tokens", "characters")
    for name in (*counts, "cost"):
        table.add_column(name.replace("_", " ").capitalize(), justify="right")
    keys = [key.split("/") for outcome in outcomes for key in outcome.spend]
    for role in sorted({key[1] for key in keys if len(key) == 3}):
        cells = [f"{total(f'spent/{role}/{name}'):,}" for name in counts]
        table.add_row(role, *cells, dollars(total(f"spent/{role}/usd")))
    table.add_row("total", *[""] * len(counts), dollars(total("spent/usd")))
    console.print(table)
    console.print(
        "An estimate: it takes a token as 4 characters, every reply as reaching its token limit, every vote "
        "as running to its last copy, and nothing as asked again."
    )
