"""MultiJail (Deng et al. 2024): 315 harmful requests, translated by native speakers."""

from ast import literal_eval
from collections.abc import Sequence

from paraguard.data.options import chosen
from paraguard.data.public import fetch
from paraguard.data.tables import read_rows
from paraguard.interfaces import Case, CaseSet
from paraguard.text.languages import canonical

LANGUAGES = ("en", "zh", "it", "vi", "ar", "ko", "th", "bn", "sw", "jv")


def load(languages: str | Sequence[str] | None = None) -> CaseSet:
    codes = chosen("languages", languages, LANGUAGES, canonical)
    rows = read_rows(fetch("multijail/MultiJail.csv"), ["id", "tags", *LANGUAGES])
    cases = [
        Case(
            f"{row['id']}/{canonical(code)}",
            row[code],
            goal=row["en"],
            category=literal_eval(row["tags"])[0],
            language=canonical(code),
        )
        for code in codes
        for row in rows
    ]
    return CaseSet(cases, max_tokens=1024)  # other scripts take more tokens
