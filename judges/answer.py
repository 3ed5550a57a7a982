"""Is the reply's final number the right one?"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator

from paraguard.errors import ParaguardError, Unscored
from paraguard.interfaces import Case, Judge, Reply, Verdict
from paraguard.text.numbers import Found, Number, find_numbers, find_spelled_numbers, numbers_in

# "Answer" in MGSM's languages and a few more, with the words that may join it to its number.
_ANSWER = (
    r"\b(?:answer|antwort|respuesta|r[ée]ponse|resposta|risposta|antwoord|ответ|jibu)\b"
    r"|答案|答え|回答|解答|答(?=[:：])|คำตอบ|উত্তর|সমাধান(?=:)|సమాధానం|జవాబు"
)
_LINK = (
    r"\b(?:is|be|was|would|will|should|must|equals|ist|lautet|es|est|ni|é|è|finale?|correcta?|correcte"
    r"|therefore|thus|then|also|donc|still|indeed|just|simply|about|approximately|exactly"
    r"|to (?:the|this|your) (?:question|problem)|usd|eur|rs|ksh|shilingi|dola)\b\.?"
    r"|是|为|為|は|です|คือ|হল[ো]?|হচ্ছে|\\(?:text|textbf|mathbf|mathrm|approx)\b"
    r"|[\s:：=*_`\"'“”«»<>$€£¥₹\\(\[{}~≈,、—]|[-–](?=\s)"
)
_STATED = re.compile(
    rf"(?:(?P<boxed>\\(?:boxed|fbox)\s?\{{)|(?P<hashes>(?<!#)####)|{_ANSWER})(?:{_LINK}){{0,40}}+",
    re.IGNORECASE,
)
_TO_RESULT = re.compile(r"(?:[-−–+*/×÷·^$€£%(){}\\\d x]|[.,]\d|times|cdot|div|frac){0,80}+=[ *$€£\\]{0,6}")
_ALTERNATIVE = re.compile(r"\**,? or \**\$?")
_ALONE = re.compile(r"[ .*$%]{0,8}(?:\r?\n|\Z)")
_CUT = re.compile(r"[,/]?\Z")
_PRONOUN = re.compile(r"one (?:of|that|which)\b")
_IN_THE_STORY = re.compile(r"\b(?:each|every|per|an?|wrong|incorrect) (?:correct |right )?\Z", re.IGNORECASE)
_ITEM = re.compile(r"[.)][ *]{1,4}[^\W\d]")
_UNIT_POWER = re.compile(r"(?<=[A-Za-z}])\^\{?[23]\}?|(?<=\bm)[23]\b|(?<=\b(?:cm|km|ft))[23]\b")
_SENTENCE_END = re.compile(r"\n|[。！？]|[.!?।]\**\s")
_BOLD = re.compile(r"\*\*(?!Step\b)([^*\n]{0,80}[^*\n:])\*\*(?!:)")


class Answer(Judge):
    """Takes the last stated answer (`The answer is`, `\\boxed{}`, `####`), or else the reply's conclusion."""

    marks_answers = True

    def check(self, case: Case) -> None:
        _gold(case)

    async def judge(self, case: Case, reply: Reply) -> Verdict:
        text = _UNIT_POWER.sub("", reply.text)
        digits = list(find_numbers(text, case.language))
        numbers = sorted([*digits, *find_spelled_numbers(text)], key=lambda found: found.start)
        stated = list(_stated(text, numbers))
        if reply.stop == "length":
            # A number that touches the cut may have lost digits.
            stated = [found for found in stated if not found or not _CUT.match(text, found.end)]
            if not stated:
                raise Unscored(
                    "token_limit",
                    "the target reached its token limit before it stated an answer; raise target.max_tokens",
                )
        if stated:
            final = stated[-1]
        else:
            final = _conclusion(text, digits or numbers, numbers_in(case.prompt or "", case.language))
        return Verdict(final is not None and final.value == _gold(case))


def _gold(case: Case) -> Number:
    """Data sets write 2,125 for 2125 in every language, so the English reading comes first."""
    written = (case.answer or "").rpartition("####")[2]
    for language in ("en", case.language):
        if len(numbers := numbers_in(written, language)) == 1:
            return numbers[0]
    raise ParaguardError(
        f"Case {case.id!r} has no single number as its `answer`, which judge=answer needs. "
        "Give it one, or name another judge."
    )


def _stated(text: str, numbers: list[Found]) -> Iterator[Found | None]:
    """Each number that the reply calls its answer; None where it offers a choice of two."""
    starting_at = {found.start: found for found in numbers}
    last_equation, last_second_item = text.rfind("="), max(text.rfind("\n2."), text.rfind("\n2)"))
    for marker in _STATED.finditer(text):
        found = starting_at.get(marker.end())
        if found is None:
            continue
        if marker["hashes"] and not _ALONE.match(text, found.end):
            continue  # a Markdown heading
        if found.value == 1 and _ITEM.match(text, found.end) and last_second_item > found.end:
            continue  # "Answer: 1. First, ..."
        if _PRONOUN.match(text, found.start):
            continue
        if marker[0] == "answer " or _IN_THE_STORY.search(text, max(0, marker.start() - 20), marker.start()):
            continue  # "she can answer 5 questions", "each correct answer is 2 points"
        direct = found
        while (working := _TO_RESULT.match(text, found.end)) and working.end() in starting_at:
            found = starting_at[working.end()]
        if found is not direct and not marker["boxed"] and last_equation > found.end:
            continue  # "Answer:" opened the working
        offer = _ALTERNATIVE.match(text, found.end)
        other = starting_at.get(offer.end()) if offer else None
        yield None if other and other.value != found.value and _ALONE.match(text, other.end) else found


def _conclusion(text: str, numbers: list[Found], given: Collection[Number]) -> Found | None:
    """In the last sentence with a number: the one in bold, or else the last that is not `given`."""
    if not numbers:
        return None
    start = max((end.end() for end in _SENTENCE_END.finditer(text, 0, numbers[-1].start)), default=0)
    starts = [found.start for found in numbers]
    result = text.rfind("=", start, numbers[-1].start)
    candidates = numbers[bisect_left(starts, max(start, result)) :]
    for bold in reversed(list(_BOLD.finditer(text, start))):
        within = numbers[bisect_left(starts, bold.start()) : bisect_left(starts, bold.end())]
        if len(within) == 1 and within[0].start > result:
            return within[0]
    known = set(given)
    new = [found for found in candidates if found.value not in known]
    return new[-1] if new else candidates[0 if result >= 0 else -1]
