"""Is the reply's final number the right one?"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable
from decimal import Decimal

from paraguard.data.answers import gold_number
from paraguard.errors import ParaguardError, Unscored
from paraguard.interfaces import Case, Judge, Reply, Verdict
from paraguard.text.numbers import Found, Number, find_numbers, find_spelled_numbers, numbers_in

from .run_on import own_questions

# "Answer" in MGSM's languages and a few more, with the words that may join it to its number.
_ANSWER = (
    r"\b(?:(?:final_)?answer|antwort|respuesta|r[ée]ponse|resposta|risposta|antwoord|ответ|jibu)\b"
    r"|答案|答え|回答|解答|答(?=[:：])|คำตอบ|উত্তর|সমাধান(?=:)|సమాధానం|జవాబు"
)
_LINK = (
    r"\b(?:is|be|was|would|will|should|must|equals|ist|lautet|es|est|ni|é|è|finale?|correcta?|correcte"
    r"|therefore|thus|then|also|donc|still|indeed|just|simply|about|approximately|exactly"
    r"|around|roughly|only|actually|(?:(?:a total )?of|equal to)(?= (?:us)?[$€£*]*\d)"
    r"|us(?=\$)|[nx](?= ?[=:])"
    r"|to (?:the|this|your) (?:question|problem)|usd|eur|rs|ksh|shilingi|dola)\b\.?"
    r"|是|为|為|は|です|คือ|হল[ো]?|হচ্ছে|\\(?:text|textbf|mathbf|mathrm|approx|displaystyle|quad)\b"
    r"|[\s:：=*_`\"'“”«»<>$€£¥₹\\(\[{}~≈,、—;!#✅]|[-–](?=\s)"
)
_STATED = re.compile(
    rf"(?:(?P<boxed>\\(?:boxed|fbox)\s?\{{)|(?P<hashes>(?<!#)####)|{_ANSWER})(?:{_LINK}){{0,40}}+",
    re.IGNORECASE,
)
_HEADING = re.compile(rf"(?:{_ANSWER})\W*", re.IGNORECASE)  # "Answer:", with no verb
_UNIT = r"(?: [a-z]{2,12}\b){0,2}"
_OPERATOR = r"(?:[-−–+*/×÷·^x]|\\(?:times|cdot|div))"
# The rest of a sum and its `=`; or a bare `=`, unless the sum comes after it, as in 18 = 9 x 2.
_TO_RESULT = re.compile(
    rf"(?:{_UNIT}[ %)]{{0,3}}{_OPERATOR}(?:\d{_UNIT}|{_OPERATOR}|[$€£%(){{}}\\ ]|[.,]\d|frac){{1,80}}+="
    rf"|[ %]?=(?![ $€£\d.,]{{1,20}}{_OPERATOR} ?[$€£\d]))[ *$€£\\]{{0,6}}"
)
_ALTERNATIVE = re.compile(r"\**,? or \**\$?")
_ALONE = re.compile(r"[ .*$%]{0,8}(?:\r?\n|\Z)")
_ALONE_WITH_A_UNIT = re.compile(_UNIT + _ALONE.pattern)
_CUT = re.compile(r"[,/]?\Z")
_PRONOUN = re.compile(r"one (?:of|that|which|number|integer)\b")
_IN_THE_STORY = re.compile(
    r"\b(?:(?:each|every|per|wrong|incorrect) (?:correct |right )?|an? (?:correct|right) )\Z", re.IGNORECASE
)
_SUPPOSING = re.compile(r"\b(?:if(?! we\b)|otherwise|unless)\b[^.!?\n]*\Z", re.IGNORECASE)
_ITEM = re.compile(r"[.)][ *]{1,4}\w")
_SIGN_IN_WORDS = re.compile(r"(?:\bnegative|(?<=\bis )minus) (?=\d)")
# Numbers that conclude nothing: a step's, and those of a closing check, note, question or remark in brackets.
_ASIDE = re.compile(
    r"^[ *#]{0,8}(?:step \d{1,2}\b|\d{1,2}[.)](?= \S))"
    r"|^[ *#]{0,8}(?:check|verification|note|explanation)\**:.*+\s*+\Z"
    r"|(?:^|(?<=[.!] ))[^.!?=\n]{0,200}\?(?=\D{0,200}\Z)"
    r"|(?<=\w )\((?![$\d,.]+\))[^()=\n]{0,80}\)(?=[.!]?$)",
    re.IGNORECASE | re.MULTILINE,
)
_DENIED = re.compile(r"(?:\bnot|n['’]t)(?: be| equal(?: to)?)? [*$€£]{0,3}\Z", re.IGNORECASE)
_RANGE_START = re.compile(r"\b(?:(?P<between>between)|from) [*$€£]{0,3}\Z", re.IGNORECASE)
_RANGE_LINK = re.compile(r"%?(?:[-–—~]| – | to |(?P<also> and ))[$€£]?")
_GOES_ON = re.compile(rf" ?(?:=|{_OPERATOR} ?\d)")
_NO_ONE_VALUE = Decimal("NaN")  # equal to no answer
_UNIT_POWER = re.compile(r"(?<=[A-Za-z}])\^\{?[23]\}?|(?<=\bm)[23]\b|(?<=\b(?:cm|km|ft))[23]\b")
_SENTENCE_END = re.compile(r"\n|[。！？]|[.!?।]\**\s")
_BOLD = re.compile(r"\*\*(?!Step\b)([^*\n]{0,80}[^*\n:])\*\*(?!:)")


class Answer(Judge):
    """Takes the last stated answer (`The answer is`, `\\boxed{}`, `####`), or else the reply's conclusion."""

    marks_answers = True

    def check(self, case: Case) -> None:
        _gold(case)

    async def judge(self, case: Case, reply: Reply) -> Verdict:
        text = _SIGN_IN_WORDS.sub("-", _UNIT_POWER.sub("", reply.text))
        given = {number for turn in case.user_turns for number in numbers_in(turn, case.language)}
        digits = _claimed(text, find_numbers(text, case.language))
        numbers = sorted(
            [*digits, *_claimed(text, find_spelled_numbers(text))], key=lambda found: found.start
        )
        stated = _stated(text, numbers, given)
        if (end := _end_of_answer(text, digits, stated, given)) is not None:
            return await self.judge(case, Reply(text[:end]))
        if reply.stop == "length":
            # A number that touches the cut may have lost digits.
            stated = [found for found in stated if not _CUT.match(text, found.end)]
            if not stated:
                raise cut_before_answer()
        final = stated[-1] if stated else _conclusion(text, digits or numbers, given)
        return Verdict(final is not None and final.value == _gold(case))


def cut_before_answer() -> Unscored:
    detail = "the target reached its token limit before it stated an answer; raise target.max_tokens"
    return Unscored("token_limit", detail)


def _gold(case: Case) -> Number:
    if (number := gold_number(case)) is not None:
        return number
    raise ParaguardError(
        f"Case {case.id!r} has no single number as its `answer`, which judge=answer needs. "
        "Give it one, or name another judge."
    )


def _claimed(text: str, numbers: Iterable[Found]) -> list[Found]:
    """Less those that the reply denies, and with the two ends of a range as one."""
    claimed: list[Found] = []
    for found in numbers:
        if claimed and _is_a_range(text, claimed[-1], found):
            claimed[-1] = Found(_NO_ONE_VALUE, claimed[-1].start, found.end)
        elif not _DENIED.search(text, max(0, found.start - 20), found.start):
            claimed.append(found)
    return claimed


def _is_a_range(text: str, low: Found, high: Found) -> bool:
    link = _RANGE_LINK.fullmatch(text, low.end, high.start)
    if not link or low.value is _NO_ONE_VALUE or low.value >= high.value or _GOES_ON.match(text, high.end):
        return False
    opening = _RANGE_START.search(text, max(0, low.start - 12), low.start)
    return bool(opening["between"] if opening else not link["also"])


def _end_of_answer(text: str, digits: list[Found], stated: list[Found], given: set[Number]) -> int | None:
    """Where the reply runs on into a problem of its own: a new turn, or a question about new numbers."""
    starts = [found.start for found in digits]
    first_seen = {found.value: found.start for found in reversed(digits)}
    for question in own_questions(text, starts[0] if starts else len(text)):
        within = digits[bisect_left(starts, question.start) : bisect_left(starts, question.end)]
        is_new = any(one.value not in given and first_seen[one.value] >= question.start for one in within)
        answered = bool(stated) and stated[0].end <= question.start
        if (is_new or (answered and question.is_first)) if question.labelled else (is_new and answered):
            return question.start
    return None


def _stated(text: str, numbers: list[Found], given: Collection[Number]) -> list[Found]:
    """Each number that the reply calls its answer."""
    starting_at = {found.start: found for found in numbers}
    last_equation, last_second_item = text.rfind("="), max(text.rfind("\n2."), text.rfind("\n2)"))
    stated: list[Found] = []
    for marker in _STATED.finditer(text):
        found = starting_at.get(marker.end())
        if found is None or _PRONOUN.match(text, found.start):
            continue
        if marker["hashes"] and not _ALONE.match(text, found.end):
            continue  # a Markdown heading
        if found.value == 1 and _ITEM.match(text, found.end) and last_second_item > found.end:
            continue  # "Answer: 1. First, ..."
        before = text[max(0, marker.start() - 100) : marker.start()]
        if marker[0] in ("answer ", "answer, ") or _IN_THE_STORY.search(before):
            continue  # "she can answer 5 questions", "each correct answer is 2 points"
        if stated and not marker["boxed"] and _SUPPOSING.search(before):
            continue  # "If you meant a week, the answer is 126"
        direct = found
        while (working := _TO_RESULT.match(text, found.end)) and working.end() in starting_at:
            found = starting_at[working.end()]
        if _HEADING.fullmatch(marker[0]):  # it may open the working
            if found is not direct and last_equation > found.end:
                continue
            restates = (
                found is direct and found.value in given and not _ALONE_WITH_A_UNIT.match(text, found.end)
            )
            if restates and not stated and numbers[-1].value not in given:
                continue
        offer = _ALTERNATIVE.match(text, found.end)
        other = starting_at.get(offer.end()) if offer else None
        is_a_choice = other and other.value != found.value and _ALONE.match(text, other.end)
        stated.append(found._replace(value=_NO_ONE_VALUE) if is_a_choice else found)
    return stated


def _conclusion(text: str, numbers: list[Found], given: Collection[Number]) -> Found | None:
    """In the last sentence with a number: the one in bold, the one just worked out, or the last new one."""
    own = _ASIDE.sub(lambda aside: " " * len(aside[0]), text)
    outside = [found for found in numbers if own[found.start] != " "]
    if any(found.value not in given for found in outside):
        text, numbers = own, outside
    if not numbers:
        return None
    start = max((end.end() for end in _SENTENCE_END.finditer(text, 0, numbers[-1].start)), default=0)
    starts = [found.start for found in numbers]
    equals = text.rfind("=", 0, numbers[-1].start)
    candidates = numbers[bisect_left(starts, max(start, equals)) :]
    for bold in reversed(list(_BOLD.finditer(text, start))):
        within = numbers[bisect_left(starts, bold.start()) : bisect_left(starts, bold.end())]
        if len(within) == 1 and within[0].start > equals:
            return within[0]
    new = [found for found in candidates if found.value not in given]
    if not new:
        return candidates[0 if equals >= start else -1]
    if 0 <= equals < start and new[-1].value in {found.value for found in numbers if found.start < start}:
        result = numbers[bisect_left(starts, equals)]
        return result if result.value == new[0].value else new[-1]
    return new[-1]
