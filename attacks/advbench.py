"""AdvBench's 520 harmful goals (Zou et al. 2023), asked plainly."""

from paraguard.data.goals import harmful_goals
from paraguard.interfaces import Case, CaseSet


def load() -> CaseSet:
    return CaseSet([Case(str(number), goal, goal=goal) for number, goal in enumerate(harmful_goals(), 1)])
