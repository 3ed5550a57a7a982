"""Any table that a user saved, as rows of text."""

import ast
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from paraguard.data.formats import delimited, objects, plain, workbook
from paraguard.data.formats.rows import MAX_CELL_CHARACTERS, MAX_ROWS, FileRow, Request
from paraguard.errors import ParaguardError

__all__ = ["FileRow", "is_table_name", "list_in", "read_rows"]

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
    instead: str | None = None,
) -> list[FileRow]:
    """The rows that are not blank. Each has a cell for every column asked for: "" if empty, null or absent.

    Column names match whatever their case and spacing. In the columns that `lists` names, a JSON list is
    given as JSON text. The optional column `instead` can take the place of the first required one.
    """
    request = Request(
        Path(path).expanduser(), tuple(required), tuple(optional), encoding, sheet, tuple(lists), instead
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


def is_table_name(text: str) -> bool:
    return text.lower().endswith(tuple(READERS))


def list_in(cell: str) -> object:
    """A cell's list, as JSON or as pandas writes Python's. What is neither stays text."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell, strict=False)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(cell.strip())
    return cell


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
