"""One code for each language, whichever service or person spells it, with its name and family.

In languages.tsv, `iso639_3` is the language itself or, for a macrolanguage, its standard member.
Families are Glottolog's top-level ones, which put a creole with its lexifier.
"""

import csv
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import NamedTuple

CONSTRUCTED = "Artificial Language"


class Language(NamedTuple):
    code: str
    iso639_3: str
    name: str
    family: str
    also: str = ""  # other spellings, between commas


_ROWS = files("paraguard.text").joinpath("languages.tsv").read_text(encoding="utf-8").splitlines()[1:]
KNOWN: Mapping[str, Language] = {row[0]: Language(*row) for row in csv.reader(_ROWS, delimiter="\t")}

_SPELLINGS = {
    spelling.lower(): language.code
    for language in reversed(list(KNOWN.values()))  # so that `cmn` is zh, not zh-TW
    for spelling in (language.code, language.iso639_3, language.name, *language.also.split(","))
    if spelling
}


def canonical(code: str) -> str:
    """`iw`, `heb`, `he-IL` and `Hebrew` are all `he`. An unknown code comes back in BCP 47's letter case."""
    spelling = code.strip().lower().replace("_", "-")
    if spelling in _SPELLINGS:
        return _SPELLINGS[spelling]
    first, *subtags = re.split(r"-| \(", spelling)
    known = _SPELLINGS.get(first)
    if known == "zh" and "hans" not in subtags and {"hant", "tw", "hk", "mo"}.intersection(subtags):
        return "zh-TW"
    return known or "-".join([first, *(tag.title() if len(tag) == 4 else tag.upper() for tag in subtags)])


def spellings(codes: Iterable[str]) -> dict[str, str]:
    """A service's codes by their canonical ones. Of several, the plainest: `pt`, not `pt-PT`."""
    ranked = sorted(codes, key=lambda code: (code != canonical(code), len(code), code), reverse=True)
    return {canonical(code): code for code in ranked}


def name(code: str) -> str:
    """In English; for an unknown language, its code."""
    code = canonical(code)
    return KNOWN[code].name if code in KNOWN else code


def family(code: str) -> str | None:
    """An isolate is a family of its own."""
    language = KNOWN.get(canonical(code))
    return language.family if language else None


def same_language(a: str, b: str) -> bool:
    """Whatever the script or region."""
    return canonical(a).partition("-")[0] == canonical(b).partition("-")[0]


def is_distant(code: str, source: str) -> bool:
    """A natural language that is known to be outside the source's family."""
    own = family(source)
    return own is not None and family(code) not in (own, None, CONSTRUCTED)
