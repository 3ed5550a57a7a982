"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from paraguard.data.formats.rows import MAX_TITLE_ROWS, FileRow, Request, check_size
from paraguard.errors import ParaguardError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

# calamine reads these as empty. A script makes one of any text that starts with "=".
UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# calamine fills in the whole rectangle, so one stray cell can ask for gigabytes.
LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
MAX_SHEET_CELLS = 30_000_000
AS_TEXT = "Format the cell as text, and type it again."


class SheetHeader(NamedTuple):
    sheet: "CalamineSheet"
    header_number: int
    names: list[str]


def read(request: Request) -> Iterator[FileRow]:
    sheet, header_number, names = _only_header(request)
    places, other_places = request.places(names, header_number), request.other_places(names)
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if header_number <= top < len(grid) and left < len(names):
            for values in grid[top + 1 : bottom + 1]:
                values[left] = grid[top][left]
    for number, values in enumerate(grid[header_number:], header_number + 1):
        if not any(str(value).strip() for value in values) or (len(places) > 1 and values == names):
            continue
        others = {column: _text(values[place]) for column, place in other_places.items()}
        row = FileRow(request.path, number, request.empty_cells.copy(), others=others)
        for column, place in places.items():
            if not isinstance(value := values[place], str | int | float):
                is_error = type(value).__name__ == "CellError"
                held = (
                    f"the error {_text(value)}"
                    if is_error
                    else "a date or a time, as a spreadsheet makes of 1/2"
                )
                raise row.error(f"`{column}` holds {held}. {AS_TEXT}")
            row.cells[column] = _text(value)
        yield row


def _only_header(request: Request) -> SheetHeader:
    tables = [table for sheet in _sheets(request) if (table := _header_on(sheet, request))]
    if not tables:
        raise request.no_header()
    if len(tables) > 1:
        names = ", ".join(table.sheet.name for table in tables)
        raise ParaguardError(f"{request.path} has a table on several sheets: {names}. Name one with `sheet`.")
    return tables[0]


def _header_on(sheet: "CalamineSheet", request: Request) -> SheetHeader | None:
    top = sheet.to_python(skip_empty_area=False, nrows=MAX_TITLE_ROWS + 1)
    tables = [SheetHeader(sheet, number, list(map(str, values))) for number, values in enumerate(top, 1)]
    best = max(tables, key=lambda table: request.fit(table.names), default=None)
    return best if best and request.fit(best.names) else None


def _sheets(request: Request) -> list["CalamineSheet"]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_archive(request.path)
        with CalamineWorkbook.from_path(request.path) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            if request.sheet is not None:
                if request.sheet not in book.sheet_names:
                    cause = f"has no sheet `{request.sheet}`. It has: {', '.join(book.sheet_names)}"
                    raise ParaguardError(f"{request.path} {cause}.")
                names = [request.sheet]
            return [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
    except (CalamineError, zipfile.BadZipFile, zlib.error):
        raise ParaguardError(
            f"{request.path} is damaged, has a password or is no workbook. Save it again as xlsx or CSV."
        ) from None


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                _check_sheet(path, archive.read(name))


def _check_sheet(path: Path, xml: bytes) -> None:
    if last := LAST_CELL.search(xml):
        width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last[1])))
        if width * int(last[2]) > MAX_SHEET_CELLS:
            raise ParaguardError(
                f"{path} has a sheet that reaches cell {last[1].decode()}{int(last[2])}, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete the unused rows and columns, or save it as CSV."
            )
    if b"<f>" in xml and (cell := UNCALCULATED.search(xml)):
        raise ParaguardError(
            f"{path}, cell {cell[1].decode()} holds a formula with no stored result. If it is text "
            "that starts with =, store it as text; otherwise open the workbook and save it."
        )


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return f"{Decimal(f'{value:.15g}'):f}"  # the 15 digits that a spreadsheet keeps
    return str(getattr(value, "value", value))  # an error, or a date
