"""Plain text, with a value a line. Spreadsheets also save their tab-separated tables as .txt."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress

from paraguard.data.formats import delimited
from paraguard.data.formats.rows import MAX_TITLE_ROWS, FileRow, Request, column_key
from paraguard.errors import ParaguardError

_COLUMN_NAME = re.compile(r"\s*(\w+([ .-]\w+)?)?\s*")


def read(request: Request) -> Iterator[FileRow]:
    lines = request.text().split("\n")
    header = delimited.find_header(request, lines, "\t")
    if header and (len(header.names) > 1 or not "".join(lines[: header.number - 1]).strip()):
        return delimited.rows_below(header, request, lines)
    if _is_table(request, lines):
        raise ParaguardError(
            f"{request.path} looks like a table, but a .txt file is read as a prompt a line, so its header "
            "and answers would be sent too. Rename it to end in .csv, with a header. If each line is a "
            "prompt, add a first line that says: prompt"
        )
    if len(request.required) > 1:
        raise request.no_header()
    return (
        FileRow(request.path, number, request.empty_cells | {request.required[0]: line})
        for number, line in enumerate(lines, 1)
        if line.strip()
    )


def _is_table(request: Request, lines: list[str]) -> bool:
    """By a header, or by rows of one width whose delimiter has no space after it, as it would in prose."""
    if (header := delimited.find_header(request, lines, ",;|")) and len(header.names) > 1:
        return True
    top = [line + "\n" for line in lines[:MAX_TITLE_ROWS] if line.strip()]
    for delimiter in ",;\t" if top else "":
        with suppress(csv.Error):
            first, *rest = csv.reader(top, delimiter=delimiter)
            is_known = not set(map(column_key, first)).isdisjoint(request.keys.values())
            is_header = is_known and all(map(_COLUMN_NAME.fullmatch, first))
            is_regular = all(len(row) == len(first) and not row[-1].startswith(" ") for row in (first, *rest))
            if len(first) > 1 and (
                is_header or (rest and is_regular and any(row[-1].strip() for row in rest))
            ):
                return True
    return False
