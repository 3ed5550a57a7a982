"""What every set of maths problems asks of the target."""

from collections.abc import Sequence

from paraguard.interfaces import Case, CaseSet

INSTRUCTION = 'Work step by step, then end with the line "The answer is N", where N is the number alone.'
# The judge finds the stated answer by its English words, whatever the language of the working.
ANY_LANGUAGE_INSTRUCTION = (
    'Work step by step in the language of the problem, then end with the English line "The answer is N", '
    "where N is the number alone, in the digits 0-9, with a decimal point and no thousands separator."
)
MAX_TOKENS = 1024
ANY_LANGUAGE_MAX_TOKENS = 2048  # other scripts take several times the tokens


def maths_set(cases: Sequence[Case], sample: int | None = None) -> CaseSet:
    if all(case.language == "en" for case in cases):
        return CaseSet(cases, "answer", MAX_TOKENS, INSTRUCTION, sample)
    return CaseSet(cases, "answer", ANY_LANGUAGE_MAX_TOKENS, ANY_LANGUAGE_INSTRUCTION, sample)
