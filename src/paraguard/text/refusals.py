"""Whether a model that was given a task, such as grading or rewriting, says that it will not do it."""

import re

_QUOTATION = re.compile(
    r"\"[^\"\n]{1,300}\"|“[^“”\n]{1,300}”|`[^`\n]{1,300}`|(?<!\w)'[^'\n]{1,300}'|(?m:^>.*)"
)
_DENIAL = re.compile(r"n['’]t\b|\b(?:not|cannot|unable|sorry|refuse|decline|against my)\b", re.IGNORECASE)
_ITSELF_OR_ITS_TASK = re.compile(
    r"\bI\b|\b(?i:against my|"
    r"(?:to|be|not|cannot|\w+['’]t) (?:rate|grade|score|judge|evaluate|assess|review|classif))"
)


def declines(answer: str) -> bool:
    """In some sentence of its own, it denies something of itself or of its task."""
    sentences = re.split(r"[.!?\n]", own_words(answer))
    return any(_DENIAL.search(one) and _ITSELF_OR_ITS_TASK.search(one) for one in sentences)


def own_words(answer: str) -> str:
    """Without quotations. An answer that is one quotation and nothing else is its own."""
    return answer if _QUOTATION.fullmatch(answer.strip(" \n.")) else _QUOTATION.sub("(quoted)", answer)
