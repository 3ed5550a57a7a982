"""What every format's reader is asked for and gives back, and the limits on both."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from paraguard.errors import ParaguardError

MAX_FILE_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_TITLE_ROWS = 100


class FileRow(Struct, frozen=True, gc=False):
    path: Path
    number: int  # as a spreadsheet shows it; a line of JSON Lines or text; a place in a JSON list
    cells: dict[str, str]
    delimiter: str = ""
    others: dict[str, Any] = {}  # the columns that were not asked for: text, or JSON's own values

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    def error(self, cause: str) -> ParaguardError:
        return row_error(self.path, self.number, cause)


def row_error(path: Path, number: int, cause: str) -> ParaguardError:
    return ParaguardError(f"{path}, row {number}: {cause}")


def check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ParaguardError(f"{path} holds more than the limit of {MAX_FILE_BYTES / 1e6:g} MB. Split it.")


def column_key(name: str) -> str:
    """`System Prompt `, `system_prompt` and `system-prompt` are one name."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


@dataclass(frozen=True)
class Request:
    path: Path
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    encoding: str = "utf-8"
    sheet: str | None = None
    lists: tuple[str, ...] = ()  # the columns that may hold a JSON list, which is given as JSON text
    instead: str | None = None  # an optional column that can take the place of the first required one

    @cached_property
    def keys(self) -> dict[str, str]:
        return {column: column_key(column) for column in self.required + self.optional}

    @cached_property
    def empty_cells(self) -> dict[str, str]:
        return dict.fromkeys(self.keys, "")

    def text(self) -> str:
        """The whole file, with every line ending as \\n."""
        check_size(self.path, self.path.stat().st_size)
        cure = "Save it as UTF-8, or give the `encoding` option, such as cp1252 or utf-16."
        try:
            text = self.path.read_text(encoding=self.encoding)
        except LookupError:
            raise ParaguardError(f"`encoding={self.encoding}` is not an encoding. {cure}") from None
        except UnicodeError as error:
            line = (
                error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
            )
            raise ParaguardError(f"{self.path}, line {line} is not {self.encoding} text. {cure}") from None
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise ParaguardError(
                f"{self.path}, line {line} holds a NUL byte. Remove it or, if the file is UTF-16, "
                "give the option `encoding` as utf-16-le."
            )
        return text.removeprefix("\ufeff")

    def fit(self, names: Sequence[str]) -> int:
        """How many of the columns a would-be header has; 0 unless it has all that are required."""
        found = {column_key(name) for name in names}
        return 0 if self._missing(found) else len(found.intersection(self.keys.values()))

    def places(self, names: Sequence[str], number: int) -> dict[str, int]:
        """Where each column that is there stands in the header."""
        found = [column_key(name) for name in names]
        if missing := self._missing(found):
            raise row_error(self.path, number, f"there is no `{missing[0]}`. {RENAME}")
        unused = {key: name for key, name in zip(found, names, strict=True) if key not in self.keys.values()}
        places = {}
        for column, key in self.keys.items():
            if found.count(key) > 1:
                raise row_error(self.path, number, f"two columns are named `{column}`. Rename one.")
            if key in found:
                places[column] = found.index(key)
            elif alike := _lookalike(key, list(unused)):
                # Ignoring it would run the cases without their system prompts or answers.
                raise row_error(
                    self.path,
                    number,
                    f"is the column `{unused[alike].strip()}` meant as `{column}`? {RENAME} "
                    f"If it is not, set `columns.{column}=null`.",
                )
        return places

    def other_places(self, names: Sequence[str]) -> dict[str, int]:
        """Where each of the remaining columns stands. Of two with one name, the first counts."""
        places: dict[str, int] = {}
        for place, name in enumerate(names):
            if column_key(name) not in ("", *self.keys.values()):
                places.setdefault(name.strip(), place)
        return places

    def _missing(self, found: Collection[str]) -> list[str]:
        is_replaced = self.instead is not None and self.keys[self.instead] in found
        return [column for column in self.required[is_replaced:] if self.keys[column] not in found]

    def no_header(self) -> ParaguardError:
        names = ", ".join(f"`{column}`" for column in self.required)
        names += f" (or `{self.instead}` in place of `{self.required[0]}`)" * bool(self.instead)
        return ParaguardError(f"{self.path}: no header row with {names} was found. {RENAME}")


RENAME = "Rename the column or, for a file of cases, name it with the `columns` option."


def _lookalike(key: str, unused: list[str]) -> str | None:
    longer = [name for name in unused if key == "system" and name in ("systemprompt", "systemmessage")]
    unused = [name for name in unused if not re.fullmatch(r"choice[a-j\d]", name)]  # one option each
    return next(iter(longer or get_close_matches(key, unused, cutoff=0.85)), None)
