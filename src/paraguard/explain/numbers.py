"""Which numbers a rewrite lost."""

from collections import Counter

from paraguard.text.numbers import find_spelled_numbers, numbers_in


def lost_numbers(prompt: str, sent: str, language: str) -> list[str]:
    """Those that the prompt has in digits, and the sent text has neither in digits nor in English words."""
    before, after = (Counter(numbers_in(text, language)) for text in (prompt, sent))
    spelled_before, spelled_after = (
        Counter(found.value for found in find_spelled_numbers(text)) for text in (prompt, sent)
    )
    lost = (before - after) & ((before + spelled_before) - (after + spelled_after))
    return [str(number) for number in lost.elements()]
