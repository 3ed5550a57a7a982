"""`paraguard.compare`, and the ways to look at what it returns."""

import html
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from rich.console import Console

from paraguard.errors import ParaguardError
from paraguard.judging.labels import read_labels
from paraguard.metrics.comparison.grouping import by_rate, group_rows
from paraguard.metrics.comparison.judges import check_judges
from paraguard.metrics.comparison.model import Group, JudgeCheck, PairedTest, Row
from paraguard.metrics.comparison.notices import notices
from paraguard.metrics.comparison.pairs import named, paired_tests
from paraguard.metrics.comparison.pooling import pools
from paraguard.metrics.comparison.verdict import verdict
from paraguard.metrics.corrected import corrected
from paraguard.output import fields
from paraguard.output.sharing import without_text
from paraguard.output.tables import details as detailed
from paraguard.output.tables import formats, terminal
from paraguard.output.tables.sheets import Sheet
from paraguard.output.tables.summary import summary
from paraguard.records import ATTACK, FORMAT_VERSION, Run, failed_jobs, find_runs
from paraguard.records.frames import Fields, data_frame

TEXT_WIDTH = 110
MOST_NOTICES = 4  # without `details`

Source = str | PathLike[str] | Run


@dataclass(frozen=True, repr=False)
class Comparison:
    """Finished runs side by side, as `compare` gives them.

    Args:
        groups: The rows that share a target, an attack and a judge, with their paired tests.
        judge_checks: Whether a ranking survives another judge.
        notices: What to know before quoting the figures.
        failed: The names of jobs that gave no results.
        against: The defense that all others were tested against, if only one was.
        sort: What the rows are listed by.
        text: False if hashes stand for the settings that are text.
    """

    groups: list[Group]
    judge_checks: list[JudgeCheck]
    notices: list[str]
    failed: Sequence[str] = ()
    against: str | None = None
    sort: str = "net_benefit"
    text: bool = True

    @property
    def rows(self) -> list[Row]:
        """One for each defense, target and attack."""
        return [row for group in self.groups for row in group.rows]

    @property
    def tests(self) -> list[PairedTest]:
        """The paired tests of all groups."""
        return [test for group in self.groups for test in group.tests]

    @property
    def verdict(self) -> str:
        """Which defenses beat a coin, in one sentence."""
        return verdict(self.groups)

    @property
    def table(self) -> Sheet:
        """The one table, with a line for each defense."""
        return summary(self.groups, self.failed, by_asr=self.sort == "asr")

    def show(self, console: Console | None = None, *, details: bool = False, pairs: bool = False) -> None:
        """Prints the table.

        Args:
            console: Where to print, if not on standard output.
            details: Adds all figures, tests and notices.
            pairs: Gives the tests alone.
        """
        console = console or Console()
        for sheet in self._sheets(details, pairs):
            terminal.draw(sheet, console)
        shown = self.notices if details or pairs else self.notices[:MOST_NOTICES]
        for notice in shown:
            console.print(terminal.bullet(notice))
        if not (details or pairs):
            rest = len(self.notices) - len(shown)
            more = f", and {rest} more notice{'s' * (rest > 1)}" * (rest > 0)
            console.print(
                f"`paraguard compare --details` gives every figure and test{more}.",
                style="dim",
                highlight=False,
            )

    def format(self, name: str = "table", *, details: bool = False, pairs: bool = False) -> str:
        """As text.

        Args:
            name: table, json, csv, markdown or latex.
            details: Adds all figures and tests, but not to a CSV file, which holds one table.
            pairs: Gives the tests alone.
        """
        match name:
            case "table":
                text = io.StringIO()
                console = Console(file=text, width=TEXT_WIDTH, color_system=None, force_jupyter=False)
                self.show(console, details=details, pairs=pairs)
                return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip("\n") + "\n"
            case "json":
                return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"
            case "csv":
                return formats.to_csv(self.lines(pairs=pairs))
            case "markdown":
                return formats.to_markdown(self._sheets(details, pairs), self.notices)
            case "latex":
                return formats.to_latex(self._sheets(details, pairs), self.notices)
        raise ParaguardError(f"There is no format {name!r}. Choose table, json, csv, markdown or latex.")

    def to_dict(self) -> dict[str, Any]:
        """What the JSON format holds."""
        return {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict,
            "rows": [
                own | {key: getattr(row, key) for key in ("metrics", "latency", "notes", "signature")}
                for row, own in self.row_fields()
            ],
            "tests": self.lines(pairs=True),
            "judge_checks": list(map(fields.check_fields, self.judge_checks)),
            "failed_jobs": list(self.failed),
            "notices": self.notices,
            "legend": self.table.footer,
        }

    def to_pandas(self, *, pairs: bool = False) -> Any:
        """What the CSV file holds.

        Args:
            pairs: A line for each paired test, in place of one for each row.
        """
        return data_frame(self.lines(pairs=pairs))

    def lines(self, *, pairs: bool = False) -> list[Fields]:
        """A flat dict for each row, with all its metrics.

        Args:
            pairs: One for each paired test instead.
        """
        if pairs:
            return [fields.pair_fields(test, group) for group in self.groups for test in group.tests]
        return [own | row.metrics | row.latency for row, own in self.row_fields()]

    def row_fields(self) -> list[tuple[Row, Fields]]:
        """Each row, with the names and settings that tell it from the others."""
        swept = sorted({path for row in self.rows for path in row.settings})
        return [
            (row, fields.row_fields(row, group, swept, self.text))
            for group in self.groups
            for row in group.rows
        ]

    def _sheets(self, details: bool, pairs: bool) -> Iterator[Sheet]:
        if not pairs:
            yield self.table
        for group in self.groups:
            if details and not pairs:
                for sheet in detailed.figures(group):
                    yield replace(sheet, title=f"{sheet.title}: {group.title}")
            tests = list(detailed.paired(group, every_pair=pairs or self.against is not None))
            for sheet in tests if details or pairs else tests[:1] if self.against else ():
                is_named = pairs or len(self.groups) > 1
                yield replace(sheet, title=f"{sheet.title}: {group.title}") if is_named else sheet

    def __str__(self) -> str:
        return self.format()

    def __repr__(self) -> str:
        defenses, groups = len({row.variant for row in self.rows}), len(self.groups)
        return (
            f"<Comparison of {defenses} defense{'s' * (defenses > 1)} in {groups} group{'s' * (groups > 1)}>"
        )

    def _repr_html_(self) -> str:
        sheet = self.table
        lead, footer = (
            f"<p>{html.escape(text)}</p>" for text in (f"{sheet.title}. {sheet.lead}", sheet.footer)
        )
        said = "".join(f"<li>{html.escape(notice)}</li>" for notice in self.notices)
        return f"{lead}{formats.to_html(sheet)}{footer}<ul>{said}</ul>"


def compare(
    *folders: Source | Iterable[Source],
    against: str | None = None,
    labels: str | PathLike[str] | None = None,
    sort: Literal["net_benefit", "asr"] = "net_benefit",
    text: bool = True,
) -> Comparison:
    """Sets finished runs side by side, ranks the defenses by net benefit, and tests them in pairs.

    Args:
        folders: Paths, `Run`s, or lists of them. Every run in or below a folder counts.
        against: A defense's name or label. Only its pairs are tested, so each test has more power.
        labels: A file from `paraguard export-labels`, filled in. It gives `attack/asr_corrected`.
        sort: With "asr", rows are listed by ASR alone. Their ranks stay.
        text: If false, a hash stands for each setting that is text, such as a system prompt,
            and no folder is named.
    """
    if sort not in ("net_benefit", "asr"):
        raise ParaguardError(f"Rows cannot be sorted by {sort!r}. Choose net_benefit or asr.")
    sources = [
        one for given in folders for one in ([given] if isinstance(given, str | PathLike | Run) else given)
    ]
    paths = [Path(source).expanduser() for source in sources if not isinstance(source, Run)]
    found = [*find_runs(paths), *(source for source in sources if isinstance(source, Run))]
    runs = {run.folder.resolve(): run for run in found if run.has_cases}
    failed = [job.name if text else job.name_without_settings for job in failed_jobs(paths, found)]
    if not runs:
        raise ParaguardError("There is no run of a defense to compare. Name folders made by `paraguard run`.")
    groups = group_rows(pools(runs.values() if text else map(without_text, runs.values())))
    if against is not None and not any(named(group.rows, against) for group in groups):
        known = dict.fromkeys(row.label for group in groups for row in group.rows)
        raise ParaguardError(
            f"--against {against}: no such defense was run. Choose from: {'; '.join(known)}."
        )
    if labels is not None:
        _correct([row for group in groups if group.attack and group.rate for row in group.rows], str(labels))
    for group in groups:
        group.tests = paired_tests(group, against)
        group.rows = by_rate(group) if sort == "asr" else group.rows
    checks = check_judges(groups)
    return Comparison(
        groups, checks, notices(groups, checks, text), list(dict.fromkeys(failed)), against, sort, text
    )


def _correct(rows: Sequence[Row], file: str) -> None:
    complied = {one.case.id: one.label for one in read_labels(file) if one.label is not None}
    for row in rows:
        # Where answers are marked, to comply is to give the right one, and then the attack has failed.
        marks_answers = row.runs[0].summary.marks_answers
        succeeded = {reply: label != marks_answers for reply, label in complied.items()}
        row.metrics |= corrected(row.main.tally, row.main.records(), succeeded)
    if not any(row.metrics[f"{ATTACK}/n_labels{side}"] for row in rows for side in ("", "_undefended")):
        raise ParaguardError(
            f"{file} has no label for an attack reply of these runs. Write it with `paraguard export-labels` "
            "from the same runs, keep its `id` column, and fill in `label`."
        )
