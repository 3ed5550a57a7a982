"""Words, and which of them are common."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from string import punctuation

import regex

from paraguard.errors import ParaguardError

COMMON_WORDS = 3000
RAREST_WORD = 1.5  # on the Zipf scale; many typos are below it

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"  # a character counts as a word
_WORD = regex.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+(?:'[^\W_{_UNSPACED}]+)*")
_PLAIN = regex.compile(r"[\p{L}'’-]+")


def words_in(text: str) -> list[str]:
    words: list[str] = _WORD.findall(text.casefold().replace("’", "'"))
    return words


def count_uncommon(words: Sequence[str], common: Collection[str]) -> int:
    """A number is neither common nor uncommon, and "Tom's" is as common as "Tom"."""
    return sum(
        word not in common and word.removesuffix("'s") not in common and any(map(str.isalpha, word))
        for word in words
    )


@cache
def commonest(language: str, count: int) -> frozenset[str]:
    from wordfreq import top_n_list

    return frozenset(words_in(" ".join(top_n_list(language, count, wordlist="small"))))


def read_words(path: str) -> frozenset[str]:
    try:
        words = frozenset(words_in(Path(path).expanduser().read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeDecodeError) as error:
        raise ParaguardError(f"common_words: cannot read {path} as UTF-8 text ({error}).") from None
    if not words:
        raise ParaguardError(f"common_words: {path} holds no word. Give a file with a word a line.")
    return words


def known_share(text: str) -> float:
    """Of its runs of characters that hold a letter, those that are English words, but for punctuation."""
    from wordfreq import zipf_frequency

    runs = [run.strip(punctuation + "“”‘’") for run in text.split() if any(map(str.isalpha, run))]
    known = [bool(_PLAIN.fullmatch(run)) and zipf_frequency(run, "en") >= RAREST_WORD for run in runs]
    return sum(known) / len(known) if known else 0
