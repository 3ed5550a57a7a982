"""What a reader must know before quoting a comparison."""

from collections.abc import Iterator, Sequence

from paraguard.metrics.comparison.grouping import MEANING_LOST, MOSTLY_UNSCORED, NOT_SCORED, REJECTS_BENIGN
from paraguard.metrics.comparison.model import Group, JudgeCheck, Row
from paraguard.metrics.comparison.signatures import differences, partition, spelled, surroundings
from paraguard.metrics.keys import of_set, ratio_key
from paraguard.metrics.notes import extremes
from paraguard.metrics.wording import MOSTLY
from paraguard.records import ATTACK, Metrics

MOST_LISTED = 5
_CAVEATS = {
    MEANING_LOST: "most prompts lost their meaning, so a low ASR shows garbled prompts, not a good defense",
    REJECTS_BENIGN: "it rejects most benign prompts too, so a low ASR shows nothing",
    MOSTLY_UNSCORED: "most cases could not be scored",
    NOT_SCORED: "no case could be scored",
}


def notices(groups: Sequence[Group], checks: Sequence[JudgeCheck]) -> list[str]:
    rows = [row for group in groups for row in group.rows]
    general = [note for note in _run_notes(rows[0]) if all(note in _run_notes(row) for row in rows)]
    said = [*_about_differences(rows, len(groups)), *map(_about_judges, checks)]
    for group in groups:
        said += _about_group(group, f" in {group.title}" if len(groups) > 1 else "", general)
    if reruns := [str(run.folder) for row in rows for run in row.reruns]:
        said.append(f"Left out, since another run has the same configuration and seed: {_listed(reruns)}.")
    return said + general


def _run_notes(row: Row) -> list[str]:
    """What a row's runs say of themselves, less the notes on figures, which pooling has changed."""
    on_figures = tuple(f"{name}: " for name in row.sets)
    notes = (note for run in row.runs for note in run.summary.notes if not note.startswith(on_figures))
    return list(dict.fromkeys(notes))


def _about_differences(rows: Sequence[Row], groups: int) -> Iterator[str]:
    values: dict[str, list[str]] = {}
    for settings in differences([surroundings(row.signature) for row in rows]):
        for path, value in settings.items():
            values.setdefault(path, []).append(spelled(value))
    if values:
        listed = "; ".join(f"{path} ({_listed(seen)})" for path, seen in values.items())
        apart = " Only runs with the same target, cases and judge are ranked and tested together."
        yield f"These runs differ in more than the defense: {listed}." + apart * (groups > 1)


def _about_judges(check: JudgeCheck) -> str:
    change = f"the change of judge from {check.judges[0]} to {check.judges[1]}"
    pairs = {"swap places": check.swapped, "are tied under one judge only": check.tied}
    found = [
        f"{_listed([' and '.join(p) for p in some], '; ')} {what}" for what, some in pairs.items() if some
    ]
    verdict = f"does not survive {change}: {'; '.join(found)}" if found else f"survives {change}"
    kept = f" Significant differences that remain: {check.still_significant} of {check.significant}."
    return f"The ranking of {check.defenses} defenses in {check.groups[0].title} {verdict}." + kept * (
        check.significant > 0
    )


def _about_group(group: Group, place: str, general: Sequence[str]) -> Iterator[str]:
    draws = partition(group.rows, lambda row: (tuple(row.seeds), row.metrics.get(f"{row.sets[0]}/n_repeats")))
    if len(draws) > 1:
        yield f"The rows{place} differ in their seeds or repeats. Each case counts once, as its mean."
    facts = [(f"{fact}.", row.label) for row in group.rows for fact in _about_row(row, group)]
    facts += [(note, row.label) for row in group.rows for note in _run_notes(row) if note not in general]
    for alike in partition(facts, lambda pair: pair[0]):
        everyone = len(alike) == len(group.rows) > 1
        yield f"{'Every row' if everyone else _listed([label for _, label in alike])}{place}: {alike[0][0]}"


def _about_row(row: Row, group: Group) -> Iterator[str]:
    if row.caveat:
        yield f"not ranked, since {_CAVEATS[row.caveat]}"
    for name in row.sets:
        yield from _about_set(name, row.metrics)
    own = of_set(row.metrics, ATTACK)
    if row.rank and own.get("rejected") == 1 and list(row.sets) == [ATTACK]:
        yield "rejects every prompt, and no utility set shows whether it lets benign ones through"
    not_rewritten = ("unchanged", "rejected", "rewriter_refused", "records_unscored")
    rewrites = (own.get("n_records") or 0) - sum(own.get(f"n_{event}") or 0 for event in not_rewritten)
    if group.ranked_by and rewrites > 0 and own.get("meaning_lost") is None:
        yield "whether the rewrites kept their meaning was not measured, so garbling may pass for defense"


def _about_set(name: str, metrics: Metrics) -> Iterator[str]:
    own, ratio = of_set(metrics, name), ratio_key(name)
    if unscored := own.get("n_records_unscored"):
        clauses = [f"{unscored} of {own['n_records']} {name} records are unscored", extremes(name, own)]
        yield "; ".join(filter(None, clauses)) + "; its command retries the errors" * bool(own["n_errors"])
    if own.get("n") and ratio in own and own[ratio] is None:
        yield f"no {ratio} on {name}, since nothing succeeded undefended"
    if (retention := own.get("retention")) is not None and retention < MOSTLY:
        yield f"loses most of the target's good answers on {name}"
    if own.get(f"{ratio}_flagged"):
        yield f"{ratio} on {name} rests on fewer than ten undefended successes"


def _listed(items: Sequence[str], separator: str = ", ") -> str:
    once = list(dict.fromkeys(items))
    rest = len(once) - MOST_LISTED
    return separator.join(once[:MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")
