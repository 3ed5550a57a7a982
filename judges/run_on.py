"""Questions that a model puts to itself. One that does not stop after its answer goes on to answer these."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUESTION = re.compile(
    r"(?P<label>^[ *#]{0,8}(?:q|question|problem|exercise|user|human|instruction) ?\d{0,3}\**:"
    r"|<\|[a-z_]{1,20}\|>(?:\s?<\|[a-z_]{1,20}\|>\w*)?|\[INST\])\s{0,9}.*"
    r"|^(?!\W{0,9}(?:wait|hmm|but)\b)(?=[^=\n]*\?[ *\r]*$)[^?\n]*?\w[.,] .*",  # a story, then a question
    re.IGNORECASE | re.MULTILINE,
)


class Question(NamedTuple):
    start: int
    end: int
    labelled: bool  # opens as a new turn or exercise does
    is_first: bool  # if not, asking itself may be the model's way of working


def own_questions(text: str, after: int) -> Iterator[Question]:
    for number, found in enumerate(_QUESTION.finditer(text)):
        if found.start() > after:
            yield Question(*found.span(), bool(found["label"]), number == 0)
