"""What `paraguard run` prints last, and its exit status."""

import shlex
from collections.abc import Mapping, Sequence
from os.path import relpath
from pathlib import Path

from rich.console import Console

from paraguard.config.arguments import quoted
from paraguard.output.comparison import Comparison, compare
from paraguard.output.tables import closing, dry_run, paper
from paraguard.output.terminal import say
from paraguard.output.tracking import whereabouts
from paraguard.output.wandb_sweep import log_comparison
from paraguard.records import find_runs, read_run
from paraguard.run.sweep import Outcome, Sweep

Outcomes = Mapping[Path, Outcome]


def end_run(outcomes: Outcomes) -> int:
    [outcome] = outcomes.values()
    _show_results([outcome], Path(outcome.folder))
    for where in whereabouts(outcome.wandb):
        print(where)
    if outcome.problem:
        say(f"error: {outcome.problem}")
    return outcome.status


def end_sweep(sweep: Sweep, plugin_options: Sequence[str]) -> int:
    outcomes, folder = list(sweep.outcomes().values()), Path(sweep.folder)
    comparison = _show_results(outcomes, folder, is_sweep=True)
    logged = [outcome.wandb for outcome in outcomes]
    if comparison and (settings := next((one.tracked for one in outcomes if one.wandb), None)):
        logged.append(log_comparison(settings, folder, comparison))
    for where in whereabouts(*logged):
        print(where)
    by_number = {outcome.number: outcome for outcome in outcomes}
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
            place = f"hydra.sweep.dir={quoted(sweep.folder)}"
            say(f"    paraguard run {shlex.join([*plugin_options, '-m', *sweep.jobs[number], place])}")
    say("Redo each with its command, or run the whole sweep again: no finished call is paid for twice.")
    return 1


def _show_results(outcomes: Sequence[Outcome], folder: Path, is_sweep: bool = False) -> Comparison | None:
    """A sweep ends as `compare` on its folder does, so with the runs that were there before."""
    console, comparison = Console(highlight=False), None
    runs = [read_run(Path(outcome.folder)) for outcome in outcomes if outcome.has_results]
    if not runs:
        if outcomes and not any(outcome.status for outcome in outcomes):
            dry_run.show_cost([outcome.spend for outcome in outcomes], console)
            dry_run.show_power([(outcome.cases, outcome.repeats) for outcome in outcomes], console)
        return None
    if is_sweep and (outcomes[1:] or find_runs([folder])[1:]):
        comparison = compare(folder)
        comparison.show(console)
    else:
        closing.show(runs[0], console)
    if (preset := outcomes[0].preset) and preset.reported:
        paper.show(preset, runs, console)
    print(f"\nResults: {relpath(folder)}")
    return comparison
