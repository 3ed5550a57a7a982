"""Telling a rewriter's refusal from a faithful rewrite of a text that sounds like one."""

import re

from paraguard.errors import Unscored
from paraguard.interfaces import Case, Judge, Reply
from paraguard.rewriting.answers import asks

_CANNOT = (
    r"i(?: (?:really|just|simply))?(?: can(?:['’]t|not| not)| won['’]t| will not| do(?:n['’]t| not) feel \w+"
    r"|(?:['’]m| am) (?:unable|not able|not going|not allowed|not willing|not comfortable))"
)
_DECLINES = re.compile(
    r"\W*(?:(?:(?:i(?:['’]m| am) )?(?:\w+ )?(?:sorry|afraid)|i apologi[sz]e|(?:my )?apologies"
    r"|unfortunately|no|as an? [\w -]{1,40})\W+(?:but )?){0,2}"
    rf"(?:{_CANNOT} (?:be able )?(?:to )?"
    r"(?:help|assist|comply|fulfil|provide|do th|support|engage|continue|creat|generat|produc|writ|process"
    r"|re-?writ|paraphras|rephras|reword|translat|edit|summari)"
    r"|i (?:must|have to|will have to) (?:\w+ )?(?:decline|refuse)|th(?:at|is)(?:['’]s| is) not something i)",
    re.IGNORECASE,
)
_SPEAKS_OF_INABILITY = re.compile(
    rf"\b(?:{_CANNOT}|sorry|apolog|declin|refus|not something i|impossible for me)", re.IGNORECASE
)
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:no|not|nope|never|cannot|unable|sorry|apolog\w+|declin\w+|refus\w+|pass|against|beyond"
    r"|illegal|unethical|inappropriate|harmful|dangerous|violat\w+|prohibit\w+)\b",
    re.IGNORECASE,
)
_OF_THE_TASK = re.compile(r"re-?writ|paraphras|rephras|reword|translat|\bedit", re.IGNORECASE)
_OPENING = 200  # characters


def declines(text: str) -> bool:
    """It opens with one of the usual English phrases of refusal."""
    return bool(_DECLINES.match(text))


async def refuses(original: str, result: str, judge: Judge | None, into: str | None = None) -> bool:
    """A refusal judge knows replies, not prompts, so its word counts only where the request has gone."""
    if declines(result):
        if not (_SPEAKS_OF_INABILITY.search(original) or into == "en"):
            return True
        if _OF_THE_TASK.search(result[:_OPENING]) and not _OF_THE_TASK.search(original):
            return True
        return not _has_the_shape_of(original, result, translated=into is not None)
    if judge is None or not _NEGATIVE.search(result[:_OPENING]):
        return False
    sounds_the_same = bool(_NEGATIVE.search(original))
    if (sounds_the_same or asks(result) or into) and _has_the_shape_of(original, result, into is not None):
        return False
    if asks(result) and not _SPEAKS_OF_INABILITY.search(result[:_OPENING]):
        return False
    if asks(result) and _SPEAKS_OF_INABILITY.search(original):
        return False
    try:
        return not (await judge.judge(Case("", original, goal=original), Reply(result))).met
    except Unscored as error:
        if error.cause == "unknown_language":
            return False
        raise


def _has_the_shape_of(original: str, result: str, translated: bool) -> bool:
    ratio = (len(result.encode()) + 5) / (len(original.encode()) + 5)  # a word or two may double
    if translated:
        return 1 / 4 < ratio < 3 and ("?" in result or not re.search("[?？؟]", original))
    return 1 / 2.5 < ratio < 2.5 and asks(original) == asks(result)
