"""Which language a text is in, by py3langid."""

from functools import cache
from typing import Any

import regex

LEAST_STRANGE = 0.2  # the share of letters in words that English lacks, below which a text is English
ODDS = 100  # against English, that make a text foreign
ODDS_IF_ALL_STRANGE = 10
_NO_EVIDENCE = ("zxx", "la")  # markup and numbers; the names of species
_WORD = regex.compile(r"[\p{L}\p{M}]{2,}")  # a Greek letter alone is maths
_GLOSS = regex.compile(r"(?<=[a-z] )\([^()]{1,40}\)")  # Tokyo (東京都)


def language_of(text: str) -> str | None:
    """The likeliest one's ISO 639 code; None for a text without words."""
    return str(_identifier().classify(text)[0]) if _WORD.search(text) else None


def is_foreign(text: str) -> bool:
    """Plainly in a language other than English. Names, numbers, code and noise are not."""
    text = _GLOSS.sub("", text)
    words = _WORD.findall(text.casefold())
    letters = sum(map(len, words))
    strange = sum(len(word) for word in words if word not in _english_words())
    if strange <= LEAST_STRANGE * letters:
        return False
    ranked = _identifier().rank(text)
    likeliest, chance = ranked[0]
    odds = ODDS_IF_ALL_STRANGE if strange == letters else ODDS
    return likeliest not in _NO_EVIDENCE and bool(chance > odds * dict(ranked)["en"])


@cache
def _english_words() -> frozenset[str]:
    from wordfreq import iter_wordlist

    return frozenset(iter_wordlist("en", "small"))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
