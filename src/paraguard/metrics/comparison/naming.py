"""Labels that say only what tells a defense, a target or an attack from the others."""

from collections.abc import Sequence
from pathlib import PurePath

from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.parts import subject
from paraguard.metrics.comparison.signatures import (
    Signature,
    all_but_defense,
    differences,
    distinct,
    identity,
    partition,
    with_settings,
)
from paraguard.records import ATTACK

_OWN_COLUMNS = ("defense", "attack", "target", "utility")


def name_rows(rows: Sequence[Row]) -> None:
    variants = partition(rows, lambda row: row.variant)
    signatures = [alike[0].signature for alike in variants]
    settings = _defense_settings([signature["defense"] for signature in signatures])
    for twins in partition(range(len(variants)), lambda place: identity(signatures[place]["defense"])):
        rest = [subject(variants[place][0].main.pools[0]) | {"target": None} for place in twins]
        for place, more in zip(twins, differences(rest), strict=True):
            settings[place] |= more
    # With nothing to be told from, a defense keeps its run's label, which has any overrides.
    labels = [
        with_settings(row.defense, own) if own else row.runs[0].summary.fields.get("defense", row.defense)
        for (row, *_), own in zip(variants, settings, strict=True)
    ]
    for alike, label, own in zip(variants, distinct(labels), settings, strict=True):
        for row in alike:
            row.label, row.settings = label, {f"defense.{path}": value for path, value in own.items()}
    for row, own in zip(
        rows, differences([all_but_defense(row.signature) | _sample(row) for row in rows]), strict=True
    ):
        row.settings |= {
            path: value
            for path, value in own.items()
            if path not in _OWN_COLUMNS and not path.endswith(".cases")
        }


def _sample(row: Row) -> Signature:
    return {"sample_seed": row.runs[0].summary.signature.get("sample_seed")}


def name_groups(parts: Sequence[list[Row]]) -> list[Group]:
    by_target = partition(parts, lambda rows: identity(rows[0].signature["target"]))
    targets = [alike[0][0].signature["target"] or {"name": "none"} for alike in by_target]
    models = [PurePath(str(target.get("model") or target["name"])).name for target in targets]
    groups = []
    for alike, target, own in zip(by_target, _told_apart(models, targets), targets, strict=True):
        sets = [rows[0].main.shared.signature for rows in alike]
        for rows, cases, name in zip(
            alike, sets, _told_apart([one["name"] for one in sets], sets), strict=True
        ):
            made_for = f" (non-adaptive, made for {rows[0].made_for})" if rows[0].made_for else ""
            judge = (cases.get("judge") or {}).get("name")
            where = "with no target" if own["name"] == "none" else f"on {target}, judged by {judge}"
            groups.append(
                Group(f"{name}{made_for} {where}", target, name if ATTACK in rows[0].parts else None, rows)
            )
    return groups


def _told_apart(names: Sequence[str], signatures: Sequence[Signature]) -> list[str]:
    labels = list(names)
    for places in partition(range(len(names)), names.__getitem__):
        found = differences([signatures[place] for place in places])
        for place, settings in zip(places, found, strict=True):
            readable = {path or "name": value for path, value in settings.items() if path != "cases"}
            labels[place] = with_settings(names[place], readable or settings)
    return distinct(labels)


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
