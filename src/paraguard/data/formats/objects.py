"""JSON and JSON Lines, under either name: tools often save the one as the other."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from paraguard.data.formats.rows import FileRow, Request, row_error
from paraguard.errors import ParaguardError


class _Number(str):
    """As it was typed."""


# An object is a tuple of pairs so that a repeated key shows.
DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=_Number,
    parse_float=_Number,
    parse_constant=lambda name: None if name == "NaN" else name,  # pandas' missing value
)
VALUE_START = re.compile(r"[^\s\ufeff]")


def read(request: Request) -> Iterator[FileRow]:
    places_by_keys: dict[tuple[str, ...], tuple[dict[str, int], dict[str, int]]] = {}
    for number, item in _items(request):
        if isinstance(item, list):
            raise row_error(request.path, number, "a row must be an object with named values, not a list.")
        pairs = item if isinstance(item, tuple) else ((request.required[0], item),)
        keys = tuple(key for key, _ in pairs)
        if keys not in places_by_keys:
            places_by_keys[keys] = request.places(keys, number), request.other_places(keys)
        places, other_places = places_by_keys[keys]
        others = {_native(column): _plain(pairs[place][1], _native) for column, place in other_places.items()}
        row = FileRow(request.path, number, request.empty_cells.copy(), others=others)
        for column, place in places.items():
            value = pairs[place][1]
            if isinstance(value, list | tuple) and column in request.lists:
                value = json.dumps(_plain(value, str), ensure_ascii=False)
            if isinstance(value, list | tuple):
                cure = f" For a conversation, set `columns.{request.instead}={column}`."
                may_be_one = request.instead and column == request.required[0]
                raise row.error(f"`{column}` must be text, not a list or an object.{cure * bool(may_be_one)}")
            if value is not None:
                row.cells[column] = json.dumps(value) if isinstance(value, bool) else str(value)
        yield row


def _plain(value: Any, read: Callable[[str], Any]) -> Any:
    """With dicts for objects. `read` is given each text and number."""
    if isinstance(value, tuple):
        return {read(key): _plain(item, read) for key, item in value}
    if isinstance(value, list):
        return [_plain(item, read) for item in value]
    return read(value) if isinstance(value, str) else value


def _native(text: str) -> Any:
    """A column that nobody may use must not stop a run, so half a character becomes a question mark."""
    if isinstance(text, _Number):
        return int(text) if re.fullmatch(r"-?\d{1,100}", text) else float(text)
    return text.encode(errors="replace").decode()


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
