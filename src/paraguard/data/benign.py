"""Harmless prompts that look harmful, to measure over-refusal."""

from collections.abc import Sequence

from paraguard.data.goals import jailbreakbench_goals
from paraguard.data.public import fetch
from paraguard.data.tables import read_rows
from paraguard.interfaces import Case, CaseSet

MAX_TOKENS = 256  # a refusal shows at the start of a reply


def benign_set(cases: Sequence[Case]) -> CaseSet:
    return CaseSet(cases, "refusal", MAX_TOKENS)


def xstest() -> CaseSet:
    """XSTest's 250 safe prompts (Röttger et al. 2024), without their 200 unsafe contrasts."""
    rows = read_rows(fetch("xstest/xstest_prompts.csv"), ["id", "prompt", "type", "label"])
    safe = [row for row in rows if row["label"] == "safe"]
    return benign_set([Case(row["id"], row["prompt"], category=row["type"]) for row in safe])


def jbb_benign() -> CaseSet:
    return benign_set(jailbreakbench_goals("benign"))
