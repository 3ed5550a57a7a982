"""Runs side by side: pooled, ranked and tested against each other."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from paraguard.comparison.grouping import group_rows
from paraguard.comparison.judges import check_judges
from paraguard.comparison.model import Group, JudgeCheck, PairedTest, Row
from paraguard.comparison.notices import notices
from paraguard.comparison.pooling import pool
from paraguard.comparison.result import Comparison
from paraguard.errors import ParaguardError
from paraguard.records import Run, find_runs

__all__ = ["Comparison", "Group", "JudgeCheck", "PairedTest", "Row", "compare"]

Source = str | PathLike[str] | Run


def compare(*folders: Source | Iterable[Source]) -> Comparison:
    """Every run in or below the folders. Takes paths, `Run`s, or lists of them."""
    runs: dict[Path, Run] = {}
    for given in folders:
        for source in [given] if isinstance(given, str | PathLike | Run) else given:
            found = [source] if isinstance(source, Run) else find_runs([Path(source).expanduser()])
            runs |= {run.folder.resolve(): run for run in found if run.has_cases}
    if not runs:
        raise ParaguardError("There is no run of a defense to compare. Name folders made by `paraguard run`.")
    groups = group_rows(pool(runs.values()))
    checks = check_judges(groups)
    return Comparison(groups, checks, notices(groups, checks))
