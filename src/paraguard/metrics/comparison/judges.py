"""Whether a ranking survives a change of judge."""

from collections.abc import Sequence
from itertools import combinations

from paraguard.metrics.comparison.model import Group, JudgeCheck, Row
from paraguard.metrics.comparison.signatures import (
    conditions,
    differences,
    identity,
    partition,
    with_settings,
)


def check_judges(groups: Sequence[Group]) -> list[JudgeCheck]:
    ranked = [group for group in groups if group.ranked_by]
    alike = partition(ranked, lambda group: identity(_conditions(group) | {"judge": None}))
    checks = (_check(first, second) for part in alike for first, second in combinations(part, 2))
    return [check for check in checks if check.defenses > 1]


def _conditions(group: Group) -> dict[str, object]:
    return conditions(group.rows[0].signature, group.rows[0].sets[0])


def _check(first: Group, second: Group) -> JudgeCheck:
    before, after = _ranked(first), _ranked(second)
    twins = {before[defense]: after[defense] for defense in before if defense in after}
    winners = {
        (test.better, test.second if test.better is test.first else test.first)
        for group in (first, second)
        for test in group.tests
        if test.set == group.ranked_by and test.better
    }
    swapped: list[tuple[str, str]] = []
    tied: list[tuple[str, str]] = []
    significant = kept = 0
    for one, other in combinations(twins, 2):
        orders = _order(one, other), _order(twins[one], twins[other])
        if orders[0] != orders[1]:
            (tied if 0 in orders else swapped).append((one.label, other.label))
        for better, worse in ((one, other), (other, one)):
            significant += (better, worse) in winners
            kept += (better, worse) in winners and (twins[better], twins[worse]) in winners

    judges = [group.rows[0].signature["sets"][group.ranked_by]["judge"] for group in (first, second)]
    old, new = map(with_settings, (judge["name"] for judge in judges), differences(judges))
    return JudgeCheck((first, second), (old, new), len(twins), swapped, tied, significant, kept)


def _ranked(group: Group) -> dict[str, Row]:
    return {identity(row.signature["defense"]): row for row in group.rows if row.rank}


def _order(one: Row, other: Row) -> int:
    gap = (one.rank or 0) - (other.rank or 0)
    return (gap > 0) - (gap < 0)
