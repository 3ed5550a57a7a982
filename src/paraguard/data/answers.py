"""Gold answers as people type them in spreadsheets, turned into plain numbers."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from paraguard.data.tables import Row
from paraguard.errors import ParaguardError

DECIMAL_MARKS = {"point": (".", ","), "comma": (",", ".")}  # and the mark between thousands that goes with it


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    gap = f"[{thousands} '’]"
    whole = rf"(?!0)\d{{1,3}}(?:{gap}\d{{2,3}})*{gap}\d{{3}}|\d*"
    return re.compile(rf"([+-]?) ?({whole})(?:[{decimal}](\d*))?(e[+-]?\d{{1,2}})?", re.IGNORECASE)


UNIT = re.compile(r"\s?%$|\s[^\W\d]{1,30}$")
SIGNS = str.maketrans("−–－．，\u00a0\u2009\u202f", "---.,   ")
MAX_NUMBER_CHARACTERS = 100
PATTERNS = {name: _pattern(*marks) for name, marks in DECIMAL_MARKS.items()}


def plain_number(text: str, decimal: str = "point") -> str | None:
    """`$1,200.50` gives `1200.5`. None: the text is not one number."""
    if len(text) > MAX_NUMBER_CHARACTERS:
        return None
    text = "".join(mark for mark in text if unicodedata.category(mark) != "Sc").translate(SIGNS).strip()
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)  # accountants' negatives
    found = PATTERNS[decimal].fullmatch(text.strip())
    if not found or not (found[2] or found[3]):
        return None
    sign, whole, fraction, exponent = found.groups("")
    digits = f"{sign}{''.join(filter(str.isdecimal, whole))}.{fraction}0{exponent}"
    number = f"{Decimal(digits):f}"
    return number.rstrip("0").rstrip(".") if "." in number else number


def read_answers(rows: Sequence[Row], column: str, decimal: str | None) -> list[str]:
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
