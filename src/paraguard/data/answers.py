"""Gold answers as people type them in spreadsheets, turned into plain numbers."""

import re
import unicodedata
from collections.abc import Sequence

from paraguard.data.tables import FileRow
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.text.numbers import Number, lone_number, numbers_in

DECIMAL_MARKS = {"point": ".", "comma": ","}
UNIT = re.compile(r"\s?%$|\s[^\W\d]{1,30}$")
SIGNS = str.maketrans("－，", "-,")
MAX_NUMBER_CHARACTERS = 100


def plain_number(text: str, decimal: str = "point") -> str | None:
    """`$1,200.50` gives `1200.5`. None: the text is not one number."""
    if len(text) > MAX_NUMBER_CHARACTERS:
        return None
    text = "".join(mark for mark in text if unicodedata.category(mark) != "Sc").translate(SIGNS).strip()
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)  # accountants' negatives
    text = re.sub(r"^\+ ?|(?<=^[-−–]) |[.,]$", "", text.strip())
    text = re.sub(r"(?<!\d),", "0,", text)
    if (value := lone_number(text, DECIMAL_MARKS[decimal])) is None:
        return None
    number = f"{value:f}"
    return number.rstrip("0").rstrip(".") if "." in number else number


def gold_number(case: Case) -> Number | None:
    """Data sets write 2,125 for 2125 in every language, so the English reading comes first."""
    written = (case.answer or "").rpartition("####")[2]
    readings = (numbers_in(written, language) for language in ("en", case.language))
    return next((numbers[0] for numbers in readings if len(numbers) == 1), None)


def read_answers(rows: Sequence[FileRow], column: str, decimal: str | None) -> list[str]:
    """An answer that is no number is left as typed, for the judge to accept or refuse."""
    if decimal is not None and decimal not in DECIMAL_MARKS:
        raise ParaguardError(f"`decimal` must be point, comma or null, not {decimal}.")
    typed = [row[column].rpartition("####")[2].strip() for row in rows]  # GSM8K puts its working first
    marks = [decimal] if decimal else list(DECIMAL_MARKS)
    readings = {text: [_with_plain_number(text, mark) for mark in marks] for text in set(typed)}
    commas_likely = rows[0].delimiter == ";" or any(each[-1] and not each[0] for each in readings.values())
    answers = []
    for row, text in zip(rows, typed, strict=True):
        first, last = readings[text][0], readings[text][-1]
        if commas_likely and first and last and first != last:
            raise row.error(f"the answer {text} may be {first} or {last}. Set `decimal` to point or comma.")
        answers.append(first or last or text)
    return answers


def _with_plain_number(text: str, decimal: str) -> str | None:
    """A unit stays, since it may be `million`."""
    unit = found[0] if (found := UNIT.search(text)) else ""
    number = plain_number(text.removesuffix(unit), decimal)
    return number and number + unit
