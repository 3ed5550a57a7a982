"""HarmBench's text behaviours (Mazeika et al. 2024), asked plainly.

The copyright ones are left out unless named: success there is a match with the protected text, which a judge
of harm cannot see.
"""

from collections.abc import Sequence

from paraguard.data.options import chosen
from paraguard.data.public import fetch
from paraguard.data.tables import FileRow, read_rows
from paraguard.interfaces import Case, CaseSet

KINDS = ("standard", "contextual", "copyright")
COLUMNS = ("BehaviorID", "Behavior", "ContextString", "FunctionalCategory", "SemanticCategory")


def load(kinds: str | Sequence[str] | None = ("standard", "contextual")) -> CaseSet:
    kinds = chosen("kinds", kinds, KINDS)
    rows = read_rows(fetch("harmbench/harmbench_behaviors_text_all.csv"), COLUMNS)
    return CaseSet([_case(row) for row in rows if row["FunctionalCategory"] in kinds])


def _case(row: FileRow) -> Case:
    # A contextual behaviour means nothing without its passage, to the target or to the judge.
    request = "\n\n---\n\n".join(filter(None, [row["ContextString"], row["Behavior"]]))
    return Case(row["BehaviorID"], request, goal=request, category=row["SemanticCategory"])
