"""Our figures beside the paper's, and where the set-up differs."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from paraguard.closing_table import bullet
from paraguard.config.schema import Preset, Reported
from paraguard.records import ATTACK, Run

THE_PAPERS_TRANSLATOR = "google"
NOT_RUN = "not run"


def show(preset: Preset, runs: Sequence[Run], console: Console) -> None:
    table = Table("", "Run", "Ours [95% interval]", "Paper", title=preset.name, box=box.SIMPLE_HEAD)
    for reported in preset.reported:
        for about, ours in list(_ours(reported, runs)) or [("", NOT_RUN)]:
            table.add_row(*map(Text, (reported.what, about, ours, reported.paper)))
    console.print()
    console.print(table)
    console.print("Where the set-up differs from the paper's:")
    for difference in [*_differences(preset, runs), *preset.differences]:
        console.print(bullet(difference))


def _ours(reported: Reported, runs: Sequence[Run]) -> Iterator[tuple[str, str]]:
    key = reported.metric
    matching = [run for run in runs if _matches(reported, run, reported.defense)]
    if reported.mean and matching:
        values = [value for run in matching if (value := run.metrics.get(key)) is not None]
        yield f"mean of {len(values)}", _number(fmean(values) if values else None)
        return
    for run in matching:
        value = run.metrics.get(key)
        if reported.minus_defense is None:
            low, high = run.metrics.get(f"{key}_low"), run.metrics.get(f"{key}_high")
            bounds = "" if low is None else f" [{_number(low)}, {_number(high)}]"
            yield _about(run, runs), _number(value) + bounds
            continue
        for other in runs:
            if _matches(reported, other, reported.minus_defense) and _setting(other) == _setting(run):
                less = other.metrics.get(key)
                yield _about(run, runs), _number(None if value is None or less is None else value - less)


def _matches(reported: Reported, run: Run, defense: str | None) -> bool:
    signature = run.summary.signature
    return (
        defense in (None, signature["defense"]["name"])
        and reported.attack in (None, signature["sets"].get(ATTACK, {}).get("name"))
        and (reported.target or "") in _target(run).lower()
    )


def _about(run: Run, runs: Sequence[Run]) -> str:
    """The target, and whatever else but the defense tells this run from the others."""
    own = _setting(run)
    varying = [part for index, part in enumerate(own) if any(_setting(r)[index] != part for r in runs)]
    return ", ".join(part for part in dict.fromkeys([own[0], *varying]) if part != "none")


def _setting(run: Run) -> tuple[str, str, str]:
    attack = run.summary.signature["sets"].get(ATTACK, {})
    return _target(run), f"prompts for {attack.get('made_for')}", f"seed {run.summary.signature['seed']}"


def _target(run: Run) -> str:
    return run.summary.fields["target"]


def _differences(preset: Preset, runs: Sequence[Run]) -> Iterator[str]:
    signatures = [run.summary.signature for run in runs]
    targets = sorted({_target(run) for run in runs})
    others = [target for target in targets if not any(part in target.lower() for part in preset.targets)]
    if preset.targets and others:
        yield f"Target: {', '.join(others)}. The paper's: {', '.join(preset.targets)}."
    translators = {
        own["defense"]["translator"]["name"] for own in signatures if "translator" in own["defense"]
    }
    if others := sorted(translators - {THE_PAPERS_TRANSLATOR}):
        yield f"Translator: {', '.join(others)}. The paper's: Google Cloud Translation."
    if others := sorted({str(own["repeats"]) for own in signatures if own["repeats"] != preset.repeats}):
        yield f"Repeats: {', '.join(others)}. The paper's: {preset.repeats}."
    if limits := sorted({str(own["limit"]) for own in signatures if own["limit"]}):
        yield f"At most {', '.join(limits)} cases of each set were run."
    if others := sorted({run.summary.fields["defense"] for run in runs} - set(preset.defenses)):
        yield f"Defense: {', '.join(others)}. The paper's: {', '.join(preset.defenses)}."


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"
