"""Plain characters in place of typographic and invisible ones, for models with a small vocabulary."""

import regex

_PLAIN = str.maketrans(
    {
        **dict.fromkeys("‘’‚‛‹›′", "'"),
        **dict.fromkeys("“”„‟«»″", '"'),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        "…": "...",
    }
)
_LONG_DASH = regex.compile(r"(?<=\S) ?[—―] ?(?=\S)")
_SPACE = regex.compile(r"\p{Zs}")
_LETTER_WITH_JOINERS = r"[[\p{L}\p{M}]--[\p{Latin}\p{Cyrillic}\p{Greek}\p{DI}]]"
_INVISIBLE = regex.compile(
    # Persian and the Indic scripts spell with joiners.
    rf"(?!(?<={_LETTER_WITH_JOINERS})[\u200c\u200d]{_LETTER_WITH_JOINERS})[[\p{{DI}}\p{{Cc}}]--\s]",
    regex.VERSION1,
)


def plain_typography(text: str) -> str:
    text = _SPACE.sub(" ", _INVISIBLE.sub("", text))
    return str(_LONG_DASH.sub(" - ", text)).translate(_PLAIN)
