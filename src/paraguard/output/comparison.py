"""`paraguard.compare`, and the ways to look at what it returns."""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from rich.console import Console

from paraguard.errors import ParaguardError
from paraguard.metrics.comparison.grouping import group_rows
from paraguard.metrics.comparison.judges import check_judges
from paraguard.metrics.comparison.model import Group, JudgeCheck, PairedTest, Row
from paraguard.metrics.comparison.notices import notices
from paraguard.metrics.comparison.pooling import pool
from paraguard.output.tables import formats, terminal
from paraguard.output.tables.closing import bullet
from paraguard.output.tables.sheets import Sheet, paired, ranking
from paraguard.records import FORMAT_VERSION, Run, find_runs

TEXT_WIDTH = 110

Source = str | PathLike[str] | Run


@dataclass(frozen=True, repr=False)
class Comparison:
    groups: list[Group]
    judge_checks: list[JudgeCheck]
    notices: list[str]

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group.rows]

    @property
    def tests(self) -> list[PairedTest]:
        return [test for group in self.groups for test in group.tests]

    def show(self, console: Console | None = None, *, pairs: bool = False) -> None:
        """With `pairs`, every paired test and no ranking."""
        console = console or Console()
        for sheet in self._sheets(pairs):
            terminal.draw(sheet, console)
        console.print()
        for notice in self.notices:
            console.print(bullet(notice))

    def format(self, name: str = "table", *, pairs: bool = False) -> str:
        """As table, json, csv, markdown or latex. A CSV file holds one table: the rows, or the `pairs`."""
        match name:
            case "table":
                text = io.StringIO()
                self.show(
                    Console(file=text, width=TEXT_WIDTH, color_system=None, force_jupyter=False), pairs=pairs
                )
                return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip("\n") + "\n"
            case "json":
                return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"
            case "csv":
                rows = [
                    formats.row_fields(row, group) | row.metrics
                    for group in self.groups
                    for row in group.rows
                ]
                return formats.to_csv(self._pair_fields() if pairs else rows)
            case "markdown":
                return formats.to_markdown(self._sheets(pairs), self.notices)
            case "latex":
                return formats.to_latex(self._sheets(pairs), self.notices)
        raise ParaguardError(f"There is no format {name!r}. Choose table, json, csv, markdown or latex.")

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "rows": [
                formats.row_fields(row, group)
                | {"metrics": row.metrics, "notes": row.notes, "signature": row.signature}
                for group in self.groups
                for row in group.rows
            ],
            "tests": self._pair_fields(),
            "judge_checks": list(map(formats.check_fields, self.judge_checks)),
            "notices": self.notices,
        }

    def _pair_fields(self) -> list[formats.Fields]:
        return [formats.pair_fields(test, group) for group in self.groups for test in group.tests]

    def _sheets(self, pairs: bool) -> Iterator[Sheet]:
        for group in self.groups:
            if not pairs:
                yield ranking(group)
            for sheet in paired(group, every_pair=pairs):
                named = pairs or len(self.groups) > 1
                yield replace(sheet, title=f"{sheet.title}: {group.title}") if named else sheet

    def __repr__(self) -> str:
        return self.format()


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
