"""CSV and TSV. The header tells the delimiter, since prompts are full of commas and semicolons."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

from paraguard.data.formats.rows import (
    MAX_CELL_CHARACTERS,
    MAX_FILE_BYTES,
    MAX_TITLE_ROWS,
    FileRow,
    Request,
    row_error,
)

NO_DELIMITER = "\0"  # for a single column, in which a comma is only a comma
QUOTING = 'Put quotes around a cell that holds a delimiter, a quote or a line break, and write " as "".'


class Header(NamedTuple):
    number: int
    names: list[str]
    delimiter: str


def read(request: Request) -> Iterator[FileRow]:
    lines = request.text().split("\n")
    header = find_header(request, lines, ",;\t|")
    if header is None:
        raise request.no_header()
    return rows_below(header, request, lines)


def find_header(request: Request, lines: list[str], delimiters: str) -> Header | None:
    """The first line with the most of the wanted columns. What stands above it is a title."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    candidates = [
        Header(number, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []), delimiter)
        for number, line in enumerate(lines[: MAX_TITLE_ROWS + 1], 1)
        if len(line) < MAX_CELL_CHARACTERS
        for delimiter in delimiters
    ]
    best = max(candidates, key=lambda h: (request.fit(h.names), -h.number, len(h.names)), default=None)
    if best is None or not request.fit(best.names):
        return None
    return best if len(best.names) > 1 else best._replace(delimiter=NO_DELIMITER)


def rows_below(header: Header, request: Request, lines: list[str]) -> Iterator[FileRow]:
    places, other_places = request.places(header.names, header.number), request.other_places(header.names)
    width = max(place for place, name in enumerate(header.names, 1) if name.strip())
    for number, cells in _records(header, request, lines):
        if not any(map(str.strip, cells)) or (width > 1 and cells == header.names):
            continue  # a header comes again where two files were joined
        if len(cells) < width or any(map(str.strip, cells[width:])):
            cause = f"the header has {width} columns, and this row has {len(cells)}. {QUOTING}"
            raise row_error(request.path, number, cause)
        wanted = {column: cells[place] for column, place in places.items()}
        others = {column: cells[place] for column, place in other_places.items()}
        yield FileRow(request.path, number, request.empty_cells | wanted, header.delimiter, others)


def _records(header: Header, request: Request, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    body = (line + "\n" for line in lines[header.number :])
    spaced = f"{header.delimiter} " in lines[header.number - 1]
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=spaced, strict=True)
    number = header.number
    try:
        for number, cells in enumerate(reader, header.number + 1):
            yield number, cells
    except csv.Error:
        cause = f"a cell opens with a quote, but does not end with one. {QUOTING}"
        raise row_error(request.path, number + 1, cause) from None
