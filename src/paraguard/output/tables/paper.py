"""Our figures beside the paper's, and where the set-up differs."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from paraguard.config.names import model_name
from paraguard.config.schema import Preset, Reported
from paraguard.output.tables.terminal import bullet
from paraguard.records import ATTACK, Run

THE_PAPERS_TRANSLATOR = "google"
NOT_RUN = "not run"


def show(preset: Preset, runs: Sequence[Run], console: Console) -> None:
    columns = "", Column("Run", overflow="fold"), Column("Ours [95% interval]", no_wrap=True), "Paper"
    style: dict[str, Any] = {"box": box.SIMPLE_HEAD, "show_edge": False, "padding": (0, 1, 0, 0)}
    table = Table(*columns, title=Text(preset.name), **style)
    for reported in preset.reported:
        for about, ours in list(_ours(reported, preset, runs)) or [("", NOT_RUN)]:
            table.add_row(*map(Text, (reported.what, about, ours, reported.paper)))
    console.print()
    console.print(table)
    console.print("\nWhere the set-up differs from the paper's:")
    for difference in [*_differences(preset, runs), *preset.differences]:
        console.print(bullet(difference))


def _ours(reported: Reported, preset: Preset, runs: Sequence[Run]) -> Iterator[tuple[str, str]]:
    key = reported.metric
    matching = [run for run in runs if _matches(reported, run, reported.defense)]
    if reported.mean:
        for defense in dict.fromkeys(map(_defense, matching)):
            figures = [run.metrics.get(key) for run in matching if _defense(run) == defense]
            values = [value for value in figures if value is not None]
            whose = f", {defense}" * (len({*map(_defense, matching)}) > 1)
            yield f"mean of {len(values)}{whose}", _number(fmean(values) if values else None)
        return
    for run in matching:
        about, value = _about(run, matching, preset), run.metrics.get(key)
        if reported.minus_defense is None:
            low, high = run.metrics.get(f"{key}_low"), run.metrics.get(f"{key}_high")
            yield about, _number(value) + ("" if low is None else f" [{_number(low)}, {_number(high)}]")
            continue
        rivals = [
            o for o in runs if _matches(reported, o, reported.minus_defense) and _setting(o) == _setting(run)
        ]
        for rival in rivals:
            less, which = (
                rival.metrics.get(key),
                f", over {_defense(rival)}" * (len({*map(_defense, rivals)}) > 1),
            )
            yield about + which, _number(None if value is None or less is None else value - less)


def _matches(reported: Reported, run: Run, defense: str | None) -> bool:
    return (
        defense in (None, run.summary.signature["defense"]["name"])
        and reported.attack in (None, _attack(run).get("name"))
        and (reported.target or "") in _target(run).lower()
    )


def _about(run: Run, runs: Sequence[Run], preset: Preset) -> str:
    """The target, a defense that is not the paper's, and whatever else tells this run from its others."""
    others = [(_defense(other), *_setting(other)) for other in runs if _target(other) == _target(run)]
    own = (_defense(run), *_setting(run))
    parts = [_target(run)] * (_target(run) != "none")
    parts += [_defense(run)] * (run.summary.fields["defense"] not in preset.defenses)
    parts += [part for index, part in enumerate(own) if any(other[index] != part for other in others)]
    return ", ".join(filter(None, dict.fromkeys(parts)))


def _setting(run: Run) -> tuple[str, ...]:
    attack = _attack(run)
    return (
        _target(run),
        attack.get("name", ""),
        f"prompts for {attack['made_for']}" if attack.get("made_for") else "",
        f"judged by {attack['judge']['name']}" if "judge" in attack else "",
        f"seed {run.summary.signature['seed']}",
    )


def _defense(run: Run) -> str:
    """With its translator or rewriter."""
    own = run.summary.signature["defense"]
    helper = (
        own["translator"]["name"]
        if "translator" in own
        else "rewriter" in own and model_name(own["rewriter"])
    )
    return run.summary.fields["defense"] + (f" via {helper}" if helper else "")


def _attack(run: Run) -> dict[str, Any]:
    return dict(run.summary.signature["sets"].get(ATTACK, {}))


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
    attacks = [attack for attack in map(_attack, runs) if attack]
    for title, ours, papers in (
        ("Defense", {run.summary.fields["defense"] for run in runs}, preset.defenses),
        ("Attack", {attack["name"] for attack in attacks}, preset.attacks),
        ("Judge", {attack["judge"]["name"] for attack in attacks if "judge" in attack}, preset.judges),
    ):
        if papers and (others := sorted(ours - set(papers))):
            yield f"{title}: {', '.join(others)}. The paper's: {', '.join(papers)}."


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"
