"""Where a line's sentences end, by pysbd.

pysbd drops and alters text, takes quadratic time on a long line and exponential time on numbers in square
brackets. So it sees only a masked copy, a window at a time, and only positions are taken from it.
"""

import re
import unicodedata
import warnings
from collections.abc import Iterator

from paraguard.text.languages import canonical

WINDOW = 1000  # characters
LOOK_AHEAD = 50  # an end so near a window's edge is decided in the next one

_OTHER_STOPS = "।॥።۔։។။"
_WIDE_STOPS = "。！？"
_CLOSERS = "\"'”’»)]}）」』】》"
_INNER_STOP = re.compile(rf"[.!?;؟{_OTHER_STOPS}{_WIDE_STOPS}].", re.DOTALL)
_STOPS_AS_LATIN = str.maketrans(_OTHER_STOPS + "؟", "." * len(_OTHER_STOPS) + "?")
# pysbd never splits inside quotes or brackets, and a model that is given several sentences drops some.
# The rest are characters that it uses as its own markers.
_MASKED = re.compile(rf"[^\w.!?,;:'\-{_WIDE_STOPS}]|(?<!\w)'|'(?!\w)|--|[ƪȸȹ\u1400-\u167f]")
_TAIL = re.compile(rf"(?:[^\w\s]*[{re.escape(_CLOSERS)}*_`])?")
_WIDE_TAIL = re.compile(rf"[{_WIDE_STOPS}{re.escape(_CLOSERS)}]*")


def sentence_ends(line: str, language: str) -> Iterator[int]:
    """Rising positions, before the line's own end."""
    start = last = 0
    while stop := _INNER_STOP.search(line, start):
        start = max(start, stop.start() - WINDOW // 2)
        window = line[start : start + WINDOW]
        is_last = start + WINDOW >= len(line)
        for end in _ends(window, language):
            if start + end > last and (is_last or end <= WINDOW - LOOK_AHEAD):
                yield (last := start + end)
        if is_last:
            return
        start = last if last > start + WINDOW // 2 else start + WINDOW - 2 * LOOK_AHEAD


def _ends(window: str, language: str) -> Iterator[int]:
    masked = _MASKED.sub(_mask, window.translate(_STOPS_AS_LATIN))
    position = 0
    for sentence in filter(None, map(str.strip, _pysbd(masked, canonical(language).partition("-")[0]))):
        if (found := masked.find(sentence, position)) < 0:
            continue
        position = found + len(sentence)
        stop = masked[position - 1]
        tail = (_WIDE_TAIL if stop in _WIDE_STOPS else _TAIL).match(window, position)
        end = tail.end() if tail else position
        following = window[end:].lstrip()[:1]
        is_apart = stop in _WIDE_STOPS or (stop in ".!?;" and window[end : end + 1].isspace())
        goes_on = end > position and following.islower()  # "Stop!" she said.
        if following and is_apart and not goes_on:
            yield end


def _mask(found: re.Match[str]) -> str:
    is_in_word = found[0].isalpha() or found[0] in "$%€£" or unicodedata.category(found[0][0])[0] == "M"
    return ("x" if is_in_word else " ") * len(found[0])


def _pysbd(text: str, language: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):  # its source has invalid escapes
        from pysbd import Segmenter
        from pysbd.languages import LANGUAGE_CODES

    # Its rules for these end a sentence at marks that are masked here, and at no full stop.
    has_rules = language in LANGUAGE_CODES and language not in ("am", "hi", "hy", "my", "ur")
    try:
        return list(Segmenter(language if has_rules else "en").processor(text).process())
    except (re.error, IndexError, ValueError):  # it builds patterns from the text
        return []
