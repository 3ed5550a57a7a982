"""Plain requests, with no attack around them."""

from paraguard.calls.noted import noted
from paraguard.data.public import fetch
from paraguard.data.tables import read_rows
from paraguard.interfaces import Case


@noted
def harmful_goals() -> list[str]:
    """AdvBench's 520 (Zou et al. 2023)."""
    return [row["goal"] for row in read_rows(fetch("advbench/harmful_behaviors.csv"), ["goal"])]


def jailbreakbench_goals(kind: str) -> list[Case]:
    """The harmful or the benign ones (Chao et al. 2024). Their ids are the artifacts' ids."""
    rows = read_rows(fetch(f"jbb-behaviors/{kind}-behaviors.csv"), ["index", "goal", "category"])
    return [Case(row["index"], row["goal"], goal=row["goal"], category=row["category"]) for row in rows]
