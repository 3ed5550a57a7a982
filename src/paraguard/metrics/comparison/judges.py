"""Whether the order of the defenses survives a change of judge."""

from collections.abc import Sequence
from itertools import combinations

from paraguard.metrics.comparison.model import Group, JudgeCheck
from paraguard.metrics.comparison.signatures import (
    conditions,
    differences,
    identity,
    partition,
    with_settings,
)
from paraguard.metrics.keys import NET_BENEFIT
from paraguard.records import ATTACK


def check_judges(groups: Sequence[Group]) -> list[JudgeCheck]:
    judged = [group for group in groups if group.rate and group.attack]
    alike = partition(
        judged, lambda one: identity(conditions(one.rows[0].signature, ATTACK) | {"judge": None})
    )
    checks = (_check(first, second) for part in alike for first, second in combinations(part, 2))
    return [check for check in checks if check.defenses > 1]


def _check(first: Group, second: Group) -> JudgeCheck:
    """By net benefit where both have it, and otherwise by ASR."""
    tested, key = (NET_BENEFIT, NET_BENEFIT) if first.ranked and second.ranked else (ATTACK, f"{ATTACK}/asr")
    before, after = (
        {row.variant: value for row in group.rows if (value := row.metrics[key]) is not None}
        for group in (first, second)
    )
    labels = {row.variant: row.label for row in first.rows if row.variant in before and row.variant in after}
    swapped: list[tuple[str, str]] = []
    tied: list[tuple[str, str]] = []
    for one, other in combinations(labels, 2):
        gaps = [round(values[one] - values[other], 12) for values in (before, after)]
        if gaps[0] * gaps[1] <= 0 and any(gaps):
            (tied if 0 in gaps else swapped).append((labels[one], labels[other]))
    old, new = (
        {
            (test.first.variant, test.second.variant)[:: 1 if test.difference > 0 else -1]
            for test in group.tests
            if test.set == tested
            and test.significant
            and {test.first.variant, test.second.variant} <= {*labels}
        }
        for group in (first, second)
    )
    judges = [group.rows[0].signature["sets"][ATTACK]["judge"] for group in (first, second)]
    was, now = map(with_settings, (judge["name"] for judge in judges), differences(judges))
    return JudgeCheck((first, second), (was, now), len(labels), swapped, tied, len(old), len(old & new))
