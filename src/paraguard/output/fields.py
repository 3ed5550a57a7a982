"""A comparison as plain data, for JSON, CSV, data frames and W&B."""

from paraguard.metrics.comparison.model import Group, JudgeCheck, PairedTest, Row
from paraguard.metrics.comparison.verdict import beats_coin
from paraguard.records import ATTACK
from paraguard.records.frames import Fields


def row_fields(row: Row, group: Group, swept: list[str], text: bool) -> Fields:
    seed, *other_seeds = row.seeds
    return {
        "label": row.label,
        "defense": row.defense,
        "attack": row.signature["sets"][ATTACK]["name"] if group.attack else None,
        "target": group.target,
        "seed": None if other_seeds else seed,
        **{path: row.settings.get(path) for path in swept},
        "rank": row.rank,
        "beats_coin": beats_coin(row.metrics) if row.rank else None,
        "group": group.title,
        "made_for": row.made_for,
        "seeds": row.seeds,
    } | ({"runs": [str(run.folder) for run in row.runs]} if text else {})


def pair_fields(test: PairedTest, group: Group) -> Fields:
    rows = {"first": test.first, "second": test.second, "better": test.better}
    place = {"group": group.title, "attack": group.attack, "target": group.target}
    return place | vars(test) | {name: row and row.label for name, row in rows.items()}


def check_fields(check: JudgeCheck) -> Fields:
    return vars(check) | {"groups": [group.title for group in check.groups], "survives": check.survives}
