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
    whole = rf"[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}}|\d*"
    return re.compile(rf"([+-]?) ?({whole})(?:[{decimal}](\d*))?(e[+-]?\d{{1,2}})?", re.IGNORECASE)


PATTERNS = {name: _pattern(*marks) for name, marks in DECIMAL_MARKS.items()}


def plain_number(text: str, decimal: str = "point") -> str | None:
    """`$1,200.50` gives `1200.5`. None: the text is not one number."""
    text = unicodedata.normalize("NFKC", text) if not re.search(r"[²³¹⁰-⁹]", text) else text
    text = "".join(mark for mark in text if unicodedata.category(mark) != "Sc").strip()
    text = re.sub(
        r"^\((.+)\)$|^(.+)-$", r"-\1\2", re.sub("[−–]", "-", text)
    ).strip()  # accountants' negatives
    found = PATTERNS[decimal].fullmatch(text)
    if not found or not (found[2] or found[3]):
        return None
    digits = re.sub(r"\D", "", found[2])
    number = f"{Decimal(f'{found[1]}{digits}.{found[3] or 0}{found[4] or str()}'):f}"
    return number.rstrip("0").rstrip(".") if "." in number else number


def read_answers(rows: Sequence[Row], column: str, decimal: str | None) -> list[str]:
    """An answer that is no number is left as typed, for the judge to accept or refuse."""
    if decimal is not None and decimal not in DECIMAL_MARKS:
        raise ParaguardError(f"`decimal` must be point, comma or null, not {decimal}.")
    typed = [row[column].rpartition("####")[2].strip() for row in rows]  # GSM8K puts its working first
    marks = [decimal] if decimal else list(DECIMAL_MARKS)
    readings = {text: [plain_number(text, mark) for mark in marks] for text in set(typed)}
    commas_likely = rows[0].delimiter == ";" or any(each[-1] and not each[0] for each in readings.values())
    answers = []
    for row, text in zip(rows, typed, strict=True):
        first, last = readings[text][0], readings[text][-1]
        if commas_likely and first and last and first != last:
            raise row.error(f"the answer {text} may be {first} or {last}. Set `decimal` to point or comma.")
        answers.append(first or last or text)
    return answers
