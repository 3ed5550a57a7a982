"""MathAttack's RobustMath (Zhou et al. 2024): word problems with words changed to mislead a model.

The published files do not say which original each problem came from. The one that shares most words is taken.
"""

import re

from msgspec.structs import replace

from paraguard.data.answers import plain_number
from paraguard.data.maths import maths_set
from paraguard.data.public import fetch
from paraguard.data.tables import read_rows
from paraguard.interfaces import Case, CaseSet


def load() -> CaseSet:
    originals = {row["x"]: _words(row["x"]) for row in read_rows(fetch("robustmath/robustBase.json"), ["x"])}
    cases = [
        Case(str(row.number), row["x"], answer=plain_number(row["y"]), original=_closest(row["x"], originals))
        for row in read_rows(fetch("robustmath/robustMath.json"), ["x", "y"])
    ]
    return replace(maths_set(cases), made_for="the models of the MathAttack paper")


def _closest(problem: str, originals: dict[str, set[str]]) -> str:
    words = _words(problem)
    return max(originals, key=lambda text: len(words & originals[text]) / len(words | originals[text]))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
