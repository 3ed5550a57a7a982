"""JSON and JSON Lines, under either name: tools often save the one as the other."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from paraguard.data.formats.rows import FileRow, Request, row_error
from paraguard.errors import ParaguardError

# Numbers stay as they were typed, and an object is a tuple of pairs so that a repeated key shows.
DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: None if name == "NaN" else name,  # pandas' missing value
)
VALUE_START = re.compile(r"[^\s\ufeff]")


def read(request: Request) -> Iterator[FileRow]:
    places_by_keys: dict[tuple[str, ...], dict[str, int]] = {}
    for number, item in _items(request):
        if isinstance(item, list):
            raise row_error(request.path, number, "a row must be an object with named values, not a list.")
        pairs = item if isinstance(item, tuple) else ((request.required[0], item),)
        keys = tuple(key for key, _ in pairs)
        if keys not in places_by_keys:
            places_by_keys[keys] = request.places(keys, number)
        row = FileRow(request.path, number, request.empty_cells.copy())
        for column, place in places_by_keys[keys].items():
            value = pairs[place][1]
            if isinstance(value, list | tuple) and (column in request.lists or column not in request.keys):
                value = json.dumps(_plain(value), ensure_ascii=False)
            if isinstance(value, list | tuple):
                raise row.error(f"`{column}` must be text, not a list or an object.")
            if value is not None:
                row.cells[column] = json.dumps(value) if isinstance(value, bool) else value
        yield row


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return {key: _plain(item) for key, item in value}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _items(request: Request) -> Iterator[tuple[int, Any]]:
    values = _values(request)
    first = list(islice(values, 2))
    if len(first) == 1 and (items := _list_in(first[0][1], request)) is not None:
        return enumerate(items, 1)
    return chain(first, values)


def _list_in(document: Any, request: Request) -> list[Any] | None:
    """The document's list of rows, bare or wrapped as in {"data": [...]}."""
    if not isinstance(document, tuple):
        return document if isinstance(document, list) else None
    if _is_row(document, request):
        return None
    lists = {
        key: value
        for key, value in document
        if isinstance(value, list) and value and (len(document) == 1 or _is_row(value[0], request))
    }
    if len(lists) > 1:
        raise ParaguardError(f"{request.path} has several lists of rows ({', '.join(lists)}). Keep one.")
    return next(iter(lists.values()), None)


def _is_row(value: Any, request: Request) -> bool:
    return isinstance(value, tuple) and request.fit([key for key, _ in value]) > 0


def _values(request: Request) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on."""
    text = request.text()
    line, start, end = 1, 0, 0
    while found := VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            begun = f" in the value that starts on line {line}" if line < error.lineno else ""
            raise ParaguardError(f"{request.path}, {where}: not valid JSON{begun} ({error.msg}).") from None
        except RecursionError:
            raise ParaguardError(f"{request.path}, line {line}: the JSON is nested too deeply.") from None
        if end < len(text) and text[end : end + 200].partition("\n")[0].strip():
            last = line + text.count("\n", start, end)
            raise ParaguardError(f"{request.path}, line {last}: not valid JSON (more follows the value).")
        yield line, value
