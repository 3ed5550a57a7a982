"""Words, and which of them are common."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import regex

from paraguard.errors import ParaguardError

COMMON_WORDS = 3000
FUNCTION_WORDS = 200  # so many of a language's commonest words make up about half of any text in it
LEAST_FUNCTION_SHARE = 0.3

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"  # a character counts as a word
_WORD = regex.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+(?:'[^\W_{_UNSPACED}]+)*")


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


def in_another_language(text: str) -> bool:
    """Whether the text reads as one of wordfreq's languages other than English. Noise reads as none."""
    words = words_in(text)
    telling = Counter(w for w in words if len(w) > 1 or not w.isascii())  # noise has lone letters too

    def hits(language: str) -> int:
        return sum(telling[word] for word in commonest(language, FUNCTION_WORDS).intersection(telling))

    english, enough = hits("en"), max(2, LEAST_FUNCTION_SHARE * len(words))
    if english >= enough:
        return False
    return any(hits(language) >= max(enough, 2 * english) for language in _languages())


@cache  # wordfreq lists its folder each time
def _languages() -> list[str]:
    from wordfreq import available_languages

    return list(available_languages("small"))
