"""A comparison as text for other programs. Users' names stay text in each format."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paraguard.metrics.comparison.model import Group, JudgeCheck, PairedTest, Row
from paraguard.output.tables.sheets import Sheet
from paraguard.text import escape

Fields = dict[str, Any]


def row_fields(row: Row, group: Group) -> Fields:
    return {
        "group": group.title,
        "rank": row.rank,
        "label": row.label,
        "defense": row.defense,
        "caveat": row.caveat,
        "made_for": row.made_for,
        "seeds": row.seeds,
        "runs": [str(run.folder) for run in row.runs],
    }


def pair_fields(test: PairedTest, group: Group) -> Fields:
    labels = {"first": test.first.label, "second": test.second.label}
    return (
        {"group": group.title} | vars(test) | labels | {"better": test.better.label if test.better else None}
    )


def check_fields(check: JudgeCheck) -> Fields:
    return vars(check) | {"groups": [group.title for group in check.groups], "survives": check.survives}


def to_csv(lines: Sequence[Fields]) -> str:
    headings = list(dict.fromkeys(key for line in lines for key in line))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, headings))
    writer.writerows([_csv_cell(line.get(key)) for key in headings] for line in lines)
    return text.getvalue()


def _csv_cell(value: Any) -> Any:
    value = "; ".join(map(str, value)) if isinstance(value, list) else value
    return escape.spreadsheet_cell(escape.one_line(value)) if isinstance(value, str) else value


def to_markdown(sheets: Iterable[Sheet], notices: Sequence[str]) -> str:
    blocks = []
    for sheet in sheets:
        heading, *lines = _texts(sheet, escape.markdown)
        rule = ["---"] * len(sheet.names) + ["--:"] * len(sheet.figures)
        table = "\n".join(f"| {' | '.join(line)} |" for line in (heading, rule, *lines))
        blocks += [f"### {escape.markdown(sheet.title)}", table, escape.markdown(sheet.footer)]
    blocks.append("\n".join(f"- {escape.markdown(notice)}" for notice in notices))
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_latex(sheets: Iterable[Sheet], notices: Sequence[str]) -> str:
    blocks = [r"% Needs \usepackage{adjustbox,booktabs}"]
    for sheet in sheets:
        heading, *lines = (" & ".join(line) + r" \\" for line in _texts(sheet, escape.latex))
        columns = "l" * len(sheet.names) + "r" * len(sheet.figures)
        table = [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{escape.latex(f'{sheet.title}. {sheet.footer}')}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", heading, r"\midrule", *lines, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table*}",
        ]
        blocks.append("\n".join(table))
    return "\n\n".join([*blocks, *map(escape.latex, notices)]) + "\n"


def _texts(sheet: Sheet, escaped: Callable[[str], str]) -> list[list[str]]:
    columns = [[column.heading, *map(str, column.cells)] for column in sheet.names + sheet.figures]
    return [list(map(escaped, line)) for line in zip(*columns, strict=True)]
