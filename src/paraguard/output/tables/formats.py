"""Sheets and data as text for other programs. Users' names stay text in each format."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from paraguard.output.tables.sheets import Cell, Sheet
from paraguard.text import escape

MOST_BESIDE = 9  # columns


def to_csv(lines: Sequence[Mapping[str, Any]]) -> str:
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
    def written(cell: Cell) -> str:
        text = escape.markdown(cell.text)
        return f"{f'**{text}**' if cell.best else text} {escape.markdown(cell.aside)}".strip()

    blocks = []
    for sheet in sheets:
        headings = [
            escape.markdown(": ".join(filter(None, [own.band, own.heading]))) for own in sheet.columns
        ]
        rule = ["---"] * len(sheet.names) + ["--:"] * len(sheet.figures)
        lines = (headings, rule, *(map(written, line) for line in sheet.lines()))
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        blocks += [f"### {escape.markdown(sheet.title)}", escape.markdown(sheet.lead), table]
        blocks.append(escape.markdown(_footer(sheet)))
    blocks.append("\n".join(f"- {escape.markdown(notice)}" for notice in notices))
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_latex(sheets: Iterable[Sheet], notices: Sequence[str]) -> str:
    blocks = [r"% Needs \usepackage{booktabs,graphicx}"]
    for number, sheet in enumerate(sheets, 1):
        caption = " ".join(filter(None, [f"{sheet.title}.", sheet.lead, _footer(sheet)]))
        table = [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{escape.latex(caption)}}}",
            rf"\label{{tab:paraguard{f'-{number}' * (number > 1)}}}",
            r"\smallskip\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(sheet.names)}{'r' * len(sheet.figures)}}}",
            r"\toprule",
            *_latex_bands(sheet),
            _latex_line(_latex_heading(column.heading) for column in sheet.columns),
            r"\midrule",
            *(_latex_line(map(_latex_cell, line)) for line in _latex_lines(sheet)),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table*}",
        ]
        blocks.append("\n".join(table))
    blocks.append("\n".join(f"% {escape.one_line(notice)}" for notice in notices))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex_lines(sheet: Sheet) -> Iterator[Sequence[Cell]]:
    """In a wide table, intervals get a line of their own, so that it need not shrink to fit the page."""
    for line in sheet.lines():
        if len(line) > MOST_BESIDE and any(cell.aside for cell in line):
            yield [cell._replace(aside="") for cell in line]
            yield [Cell(aside=cell.aside) for cell in line]
        else:
            yield line


def _latex_line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_heading(heading: str) -> str:
    """On two lines, or a wide table would be shrunk to fit its headings."""
    words = [escape.latex(word) for word in heading.split()]
    if len(heading) < 12 or len(words) < 2:
        return " ".join(words)
    half = len(words) // 2
    return rf"\shortstack[r]{{\strut {' '.join(words[:half])}\\{' '.join(words[half:])}\strut}}"


def _latex_cell(cell: Cell) -> str:
    text, aside = (re.sub(r"(?<![\w=-])-(?=\d)", "$-$", escape.latex(part)) for part in cell[:2])
    return (rf"\textbf{{{text}}}" if cell.best else text) + rf" {{\scriptsize {aside}}}" * bool(aside)


def _latex_bands(sheet: Sheet) -> list[str]:
    cells, rules, start = [], [], 1
    for band, span in sheet.bands():
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape.latex(band)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] * bool(band)
        start += span
    return [_latex_line(cells), " ".join(rules)] if cells else []


def to_html(sheet: Sheet) -> str:
    """The table alone."""

    def cell(own: Cell, place: int) -> str:
        text = f"<b>{html.escape(own.text)}</b>" if own.best else html.escape(own.text)
        text += f" <small>{html.escape(own.aside)}</small>" * bool(own.aside)
        if place == len(sheet.names) - 1:
            return f'<th scope="row">{text}</th>'
        return f"<td{kind(place)}>{text}</td>"

    def kind(place: int) -> str:
        return ' class="number"' if place >= len(sheet.names) else ' class="name"'

    bands = [
        f'<th colspan="{span}" scope="colgroup">{html.escape(band)}</th>' for band, span in sheet.bands()
    ]
    headings = [
        f'<th scope="col"{kind(n)}>{html.escape(own.heading)}</th>' for n, own in enumerate(sheet.columns)
    ]
    head = "".join(f"<tr>{''.join(line)}</tr>" for line in (bands, headings) if line)
    body = "\n".join(f"<tr>{''.join(map(cell, line, range(len(line))))}</tr>" for line in sheet.lines())
    return f"<table><thead>{head}</thead><tbody>\n{body}\n</tbody></table>"


def _footer(sheet: Sheet) -> str:
    return "Bold: the best. " * sheet.marks_best + sheet.footer
