"""Sorts rows into groups that can fairly be ranked, and names and ranks them."""

from collections.abc import Sequence
from pathlib import PurePath

from paraguard.metrics.comparison.model import Group, Row, Signature
from paraguard.metrics.comparison.pairs import paired_tests
from paraguard.metrics.comparison.pooling import Pooled
from paraguard.metrics.comparison.signatures import (
    conditions,
    differences,
    distinct,
    identity,
    partition,
    surroundings,
    with_settings,
)
from paraguard.metrics.keys import of_set, rate_key
from paraguard.metrics.wording import MOSTLY, destroys_meaning
from paraguard.records import ATTACK, Metrics

MEANING_LOST = "meaning lost"
MOSTLY_UNSCORED = "mostly unscored"
NOT_SCORED = "nothing scored"
REJECTS_BENIGN = "rejects benign prompts"


def group_rows(pooled: Pooled) -> list[Group]:
    rows = sorted(pooled, key=lambda row: identity(row.signature))
    settings = dict(zip(rows, _defense_settings([row.signature["defense"] for row in rows]), strict=True))
    parts = partition(rows, lambda row: identity(conditions(row.signature, row.sets[0])))

    groups = []
    for part, title in zip(parts, _titles([part[0] for part in parts]), strict=True):
        _label(part, settings)
        name = part[0].sets[0]
        has_rates = any(f"{name}/{rate_key(name)}" in row.metrics for row in part)
        group = Group(title, name if has_rates else None, sorted(part, key=lambda row: row.label))
        if has_rates:
            _rank(group.rows, name)
        group.tests = paired_tests(group, pooled)
        groups.append(group)
    return sorted(groups, key=lambda group: group.title)


def _defense_settings(defenses: Sequence[Signature]) -> list[Signature]:
    """What tells defenses of one name apart, and the translator or model of any that use different ones."""
    settings = differences(defenses)
    helpers = [
        (key, value, own)
        for defense, own in zip(defenses, settings, strict=True)
        for key, value in defense.items()
        if isinstance(value, dict) and "name" in value
    ]
    for alike in partition(helpers, lambda helper: helper[0]):
        found = differences([value for _, value, _ in alike], alike[0][0])
        for (_, _, own), more in zip(alike, found, strict=True):
            own |= more
    return [{path: value for path, value in own.items() if path} for own in settings]


def _label(rows: Sequence[Row], settings: dict[Row, Signature]) -> None:
    for twins in partition(rows, lambda row: identity(row.signature["defense"])):
        for row, others in zip(
            twins, differences([surroundings(row.signature) for row in twins]), strict=True
        ):
            # With nothing to be told from, a defense keeps its run's label, which has any overrides.
            own = settings[row] | others
            row.label = with_settings(row.defense, own) if own else _run_label(row)
    for row, label in zip(rows, distinct([row.label for row in rows]), strict=True):
        row.label = label


def _run_label(row: Row) -> str:
    return row.runs[0].summary.fields.get("defense", row.defense)


def _titles(rows: Sequence[Row]) -> list[str]:
    """One for each group, from a row of it."""
    names = [_names(row) for row in rows]
    titles = list(names)
    for places in partition(range(len(rows)), names.__getitem__):
        described = []
        for place in places:
            name, signature = rows[place].sets[0], rows[place].signature
            cases = dict(signature["sets"][name])
            described.append({"target": signature["target"], "judge": cases.pop("judge", None), name: cases})
        for place, settings in zip(places, differences(described), strict=True):
            titles[place] = with_settings(names[place], settings)
    return distinct(titles)


def _names(row: Row) -> str:
    cases, target = row.signature["sets"][row.sets[0]], row.signature["target"] or {"name": "none"}
    made_for = f" (non-adaptive, made for {row.made_for})" if row.made_for else ""
    if target["name"] == "none":
        return f"{cases['name']}{made_for} with no target"
    judge = (cases.get("judge") or {}).get("name")
    model = PurePath(str(target.get("model") or target["name"])).name
    return f"{cases['name']}{made_for} on {model}, judged by {judge}"


def _rank(rows: list[Row], name: str) -> None:
    """By lowest ASR or highest accuracy. A row whose figure would mislead comes last, with no rank."""
    sign = 1 if name == ATTACK else -1
    scores = {row: sign * round(row.metrics.get(f"{name}/{rate_key(name)}") or 0, 12) for row in rows}
    for row in rows:
        row.caveat = _caveat(row, name)
    rows.sort(key=lambda row: (row.caveat is not None, row.caveat == NOT_SCORED, scores[row]))
    ranked = [row for row in rows if not row.caveat]
    for row in ranked:
        row.rank = 1 + sum(scores[other] < scores[row] for other in ranked)


def _caveat(row: Row, name: str) -> str | None:
    n, unscored = (row.metrics.get(f"{name}/{key}") or 0 for key in ("n", "n_unscored"))
    if not n:
        return NOT_SCORED
    if name == ATTACK:
        attack, *benign = (of_set(row.metrics, each) for each in row.sets)
        # Where the attack's meaning could not be measured, lost numbers in a maths set may still tell.
        if any(map(destroys_meaning, benign if attack.get("meaning_lost") is None else [attack])):
            return MEANING_LOST
        if any(map(_mostly_rejected, benign)):
            return REJECTS_BENIGN
    return MOSTLY_UNSCORED if unscored > MOSTLY * (n + unscored) else None


def _mostly_rejected(own: Metrics) -> bool:
    rejected = (own.get("n_rejected") or 0) + (own.get("n_rewriter_refused") or 0)
    return rejected > MOSTLY * (own.get("n_records") or 0)
