"""Which numbers a rewrite lost."""

import re
from collections import Counter
from fractions import Fraction

from paraguard.text.numbers import Number, find_spelled_numbers, numbers_in

_NOUNS = {"couple": 2, "pair": 2, "dozen": 12, "hundred": 100, "thousand": 1000}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5}
_COUNTED = re.compile(rf"\b(half a|\w+)[- ]({'|'.join(_NOUNS | _PARTS)})s?\b(?! a (?:dozen|hundred))")


def lost_numbers(prompt: str, sent: str, language: str) -> list[str]:
    """Those that the prompt has in digits, and the sent text has neither in digits nor in English words."""
    before, after = (Counter(numbers_in(text, language)) for text in (prompt, sent))
    lost = (before - after) & ((before + _in_words(prompt)) - (after + _in_words(sent)))
    return [str(number) for number in lost.elements()]


def _in_words(text: str) -> Counter[Number]:
    values = Counter(found.value for found in find_spelled_numbers(text))
    for count, noun in _COUNTED.findall(text.lower()):
        spelled = next((Fraction(found.value) for found in find_spelled_numbers(count)), Fraction(1))
        times = Fraction(1, 2) if count == "half a" else spelled
        values[times * _NOUNS[noun] if noun in _NOUNS else times / _PARTS[noun]] += 1
    return values
