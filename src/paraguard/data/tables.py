"""Any table that a user saved, as rows of text."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from paraguard.data.formats import delimited, objects, plain, workbook
from paraguard.data.formats.rows import MAX_CELL_CHARACTERS, MAX_ROWS, FileRow, Request
from paraguard.errors import ParaguardError

__all__ = ["FileRow", "read_rows"]

READERS = {
    ".csv": delimited.read,
    ".tsv": delimited.read,
    ".json": objects.read,
    ".jsonl": objects.read,
    ".ndjson": objects.read,
    ".xlsx": workbook.read,
    ".txt": plain.read,
}


def read_rows(
    path: str | Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    lists: Sequence[str] = (),
    also: re.Pattern[str] | None = None,
) -> list[FileRow]:
    """The rows that are not blank. Each has a cell for every column asked for: "" if empty, null or absent.

    Column names match whatever their case and spacing. Other columns are ignored, unless `also`
    matches them. In those and in the columns that `lists` names, a JSON list is given as JSON text.
    """
    request = Request(
        Path(path).expanduser(), tuple(required), tuple(optional), encoding, sheet, tuple(lists), also
    )
    try:
        rows = list(islice(map(_checked, _read(request)), MAX_ROWS + 1))
    except OSError as error:
        raise ParaguardError(f"Cannot read {request.path.absolute()}: {error.strerror}.") from None
    if len(rows) > MAX_ROWS:
        raise ParaguardError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    if not rows:
        raise ParaguardError(f"{path} has no rows.")
    return rows


def _read(request: Request) -> Iterator[FileRow]:
    path = request.path
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise ParaguardError(f"Cannot tell the format of {path}. Its name must end in {', '.join(READERS)}.")
    return reader(request)


def _checked(row: FileRow) -> FileRow:
    for column, text in row.cells.items():
        if len(text) > MAX_CELL_CHARACTERS:
            raise row.error(f"`{column}` is longer than the limit of {MAX_CELL_CHARACTERS:,} characters.")
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError as error:
                raise row.error(
                    f"`{column}` holds half a character (the lone surrogate \\u{ord(text[error.start]):x}), "
                    "which no model can be sent. Complete or remove it."
                ) from None
    return row
