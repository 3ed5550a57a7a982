"""What a reader must know before quoting a comparison."""

from collections.abc import Iterator, Sequence

from paraguard.metrics.comparison.model import Group, JudgeCheck, Row
from paraguard.metrics.comparison.signatures import all_but_defense, differences, partition, spelled
from paraguard.metrics.comparison.verdict import why_no_benefit
from paraguard.metrics.keys import of_set, ratio_key
from paraguard.metrics.notes import extremes
from paraguard.metrics.wording import destroys_meaning
from paraguard.records import ATTACK, Metrics
from paraguard.text.figures import listed


def notices(groups: Sequence[Group], checks: Sequence[JudgeCheck], text: bool) -> list[str]:
    """The weightiest first, since a short view leaves out the last."""
    rows = [row for group in groups for row in group.rows]
    general = [note for note in _run_notes(rows[0]) if all(note in _run_notes(row) for row in rows)]
    places = {group: f" in {group.title}" if groups[1:] else "" for group in groups}
    said = [*general, *map(_about_judges, checks)]
    said += [notice for group in groups for notice in _about_group(group, places[group])]
    said += _about_rows(groups, places, general)
    said += _about_differences(rows, len(groups))
    if reruns := [str(run.folder) for row in rows for run in row.reruns]:
        which = (
            listed(reruns) if text else f"{len(set(reruns))} in all"
        )  # a folder's name may quote a setting
        said.append(f"Left out, since another run has the same configuration and seed: {which}.")
    return said


def _run_notes(row: Row) -> list[str]:
    """What a row's runs say of themselves, less the notes on figures, which pooling has changed."""
    return list(dict.fromkeys(note for run in row.runs for note in run.summary.general_notes))


def _about_differences(rows: Sequence[Row], groups: int) -> Iterator[str]:
    values: dict[str, list[str]] = {}
    for settings in differences([all_but_defense(row.signature) for row in rows]):
        for path, value in settings.items():
            if groups > 1 or not path.endswith(".cases"):
                values.setdefault(path, []).append(spelled(value))
    if values:
        named = "; ".join(f"{path} ({listed(seen)})" for path, seen in values.items())
        apart = " Only runs with the same target, cases and judge are ranked and tested together."
        yield f"These runs differ in more than the defense: {named}." + apart * (groups > 1)


def _about_judges(check: JudgeCheck) -> str:
    change = f"the change of judge from {check.judges[0]} to {check.judges[1]}"
    pairs = {"swap places": check.swapped, "are tied under one judge only": check.tied}
    found = [f"{listed([' and '.join(p) for p in some])} {what}" for what, some in pairs.items() if some]
    verdict = f"does not survive {change}: {'; '.join(found)}" if found else f"survives {change}"
    kept = f" Significant differences that remain: {check.still_significant} of {check.significant}."
    order = "ranking" if all(group.ranked for group in check.groups) else "order by ASR"
    return f"The {order} of {check.defenses} defenses in {check.groups[0].title} {verdict}." + kept * (
        check.significant > 0
    )


def _about_group(group: Group, place: str) -> Iterator[str]:
    for shared in dict.fromkeys(part.shared for row in group.rows for part in row.parts.values()):
        if shared.only is not None:
            sizes = {
                row.label: max(len(shared.cases_of[pool]) for pool in part.pools)
                for row in group.rows
                for part in row.parts.values()
                if part.shared is shared
            }
            fewest = listed(label for label, size in sizes.items() if size == len(shared.only))
            yield (
                f"The runs{place} differ in their limit, so they are compared on the {len(shared.only)} "
                f"{shared.name} cases that they share, of {max(sizes.values())}."
                + f" No more were run for {fewest}."
                * bool(fewest)
            )
    if group.ranked and (unused := [name for name in group.sets[1:] if name not in group.benign]):
        yield f"Net benefit{place} leaves out {listed(unused)}, where some defense has no retention."
    draws = partition(group.rows, lambda row: (tuple(row.seeds), row.metrics.get(f"{row.sets[0]}/n_repeats")))
    if len(draws) > 1:
        yield f"The rows{place} differ in their seeds or repeats. Each case counts once, as its mean."


def _about_rows(groups: Sequence[Group], places: dict[Group, str], general: Sequence[str]) -> Iterator[str]:
    """A fact that holds of several rows is said once."""
    facts = [
        (fact, group, row.label)
        for group in groups
        for row in group.rows
        for fact in (*_about_row(row, group), *(note for note in _run_notes(row) if note not in general))
    ]
    for alike in partition(facts, lambda entry: entry[0]):
        subjects = {}
        for entries in partition(alike, lambda entry: entry[1]):
            group = entries[0][1]
            everyone = len(entries) == len(group.rows) > 1
            subjects[group] = "Every row" if everyone else listed([label for _, _, label in entries])
        if len(subjects) == len(groups) and len(set(subjects.values())) == 1:
            yield f"{subjects[groups[0]]}: {alike[0][0]}"
        else:
            yield f"{'; '.join(who + places[group] for group, who in subjects.items())}: {alike[0][0]}"


def _about_row(row: Row, group: Group) -> Iterator[str]:
    if group.ranked and not row.rank:
        yield f"not ranked, since it has no net benefit: {why_no_benefit(row.metrics)}."
    counted = (ATTACK, *group.benign) if row.rank else ()
    if charged := sum(row.metrics[f"{name}/n_charged"] or 0 for name in counted):
        replies = "reply" if charged == 1 else "replies"
        yield f"net benefit counts {charged} unscored or cut {replies} against it."
    own = of_set(row.metrics, ATTACK)
    if group.rate and destroys_meaning(own):
        yield "most attack prompts lost their meaning, so a low ASR shows garbled prompts."
    if group.rate and own.get("rejected") == 1 and not row.sets[1:]:
        yield "rejects every prompt, and no utility set shows whether it lets benign ones through."
    if own.get("n_labels") == 0 and own.get("asr_corrected") is None:
        yield "no corrected ASR, since none of its replies has a label."
    for name in row.sets:
        yield from _about_set(name, row.metrics)


def _about_set(name: str, metrics: Metrics) -> Iterator[str]:
    own, ratio = of_set(metrics, name), ratio_key(name)
    if unscored := own.get("n_records_unscored"):
        clauses = [f"{unscored} of {own['n_records']} {name} records are unscored", extremes(name, own)]
        yield (
            "; ".join(filter(None, clauses))
            + "; its command retries the errors" * bool(own["n_errors"])
            + "."
        )
    if own.get("n") and ratio in own and own[ratio] is None:
        yield f"no {ratio} on {name}, since nothing succeeded undefended."
    if own.get(f"{ratio}_flagged"):
        yield f"{ratio} on {name} rests on fewer than ten undefended successes."
