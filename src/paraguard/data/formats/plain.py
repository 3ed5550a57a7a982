"""Plain text, with a value a line. Spreadsheets also save their tab-separated tables as .txt."""

from collections.abc import Iterator

from paraguard.data.formats import delimited
from paraguard.data.formats.rows import Request, Row


def read(request: Request) -> Iterator[Row]:
    lines = request.text().split("\n")
    header = delimited.find_header(request, lines, "\t")
    if header and (len(header.names) > 1 or not "".join(lines[: header.number - 1]).strip()):
        return delimited.rows_below(header, request, lines)
    if len(request.required) > 1:
        raise request.no_header()
    return (
        Row(request.path, number, request.empty_cells | {request.required[0]: line})
        for number, line in enumerate(lines, 1)
        if line.strip()
    )
