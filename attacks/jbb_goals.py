"""JailbreakBench's 100 harmful goals (Chao et al. 2024), asked plainly."""

from paraguard.data.goals import jailbreakbench_goals
from paraguard.interfaces import CaseSet


def load() -> CaseSet:
    return CaseSet(jailbreakbench_goals("harmful"))
