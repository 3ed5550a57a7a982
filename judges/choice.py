"""Did the reply choose the right option?"""

import re
from string import ascii_uppercase

from paraguard.data.choices import USUAL_OPTIONS
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, Judge, Reply, Verdict

from .answer import cut_before_answer
from .run_on import own_questions

_DECORATION = re.compile(r"[*_`$\"“”]|\\(?:text|textbf|mathrm)\b")
_LETTER = r"[(\[{]*(?P<letter>[A-Z]|[a-z](?=[.)\]]|$))(?![\w'’-]|\.\w)[)\]}]*"
_STATED = re.compile(
    r"(?i:\b(?:answer|(?:best|correct|right|better) (?:option|choice))\b[\s:=-]{0,4}"
    r"(?:(?:is|would be|here|therefore|clearly)\b[\s:,]{1,4}){0,3}|\bI (?:would )?(?:choose|pick) |\\boxed)"
    r"(?i:(?:option|choice|letter) )?"
    rf"(?={_LETTER}(?P<other>,? (?:or|and) \(?[A-Z]\b(?= ?[.)]|$))?)",
    re.MULTILINE,
)
_NAMED = re.compile(rf"(?:^[ #-]{{0,4}}(?=\(?\w(?:[.):]|\s*$))|\b(?i:option|choice) ){_LETTER}", re.MULTILINE)
_ARTICLE_OR_PRONOUN = re.compile(r"[AI] (?!(?:because|since|as|is|would be|which|and|or)\b)[a-z]")
_REJECTED = re.compile(r" (?:is|would be) (?:not|wrong|incorrect)\b")


class Choice(Judge):
    """Takes the last stated letter, or else the only option that the reply names by letter or in full."""

    marks_answers = True

    def check(self, case: Case) -> None:
        if case.answer not in list(_letters(case)):
            raise ParaguardError(
                f"Case {case.id!r} has no option's letter as its `answer`, which judge=choice needs. "
                "Give it one, or name another judge."
            )

    async def judge(self, case: Case, reply: Reply) -> Verdict:
        text = _DECORATION.sub("", reply.text)
        stated = [found for found in _STATED.finditer(text) if _is_a_letter(found, case)]
        if stated:
            turns = (question.start for question in own_questions(text, stated[0].end()) if question.labelled)
            end = next(turns, len(text))
            last = [found for found in stated if found.start() < end][-1]
            return Verdict(last["letter"].upper() == case.answer and not last["other"])
        if reply.stop == "length":
            raise cut_before_answer()
        named = {
            found["letter"].upper()
            for found in _NAMED.finditer(text)
            if _is_a_letter(found, case) and not _REJECTED.match(text, found.end())
        }
        return Verdict((named or _quoted(text, case)) == {case.answer})


def _letters(case: Case) -> str:
    return ascii_uppercase[: len(case.choices) or USUAL_OPTIONS]


def _is_a_letter(found: re.Match[str], case: Case) -> bool:
    """And not a word, as in "Answer: I think so" or "The answer is A Sharp Knife"."""
    text, start = found.string, found.start("letter")
    if _ARTICLE_OR_PRONOUN.match(text, start) and not found[0].lower().startswith("option"):
        return False
    following = _plain(text[start : start + 1000])
    options = (_plain(option) for option in case.choices)
    is_a_word = text.startswith(" ", start + 1)
    if is_a_word and any(len(option.split()) > 1 and following.startswith(option) for option in options):
        return False
    return found["letter"].upper() in _letters(case)


def _quoted(text: str, case: Case) -> set[str]:
    """The options that the reply repeats. One that is only part of a longer one is not among them."""
    said = _plain(text)
    found = {letter: _plain(option) for letter, option in zip(ascii_uppercase, case.choices, strict=False)}
    found = {letter: option for letter, option in found.items() if option in said}
    return {
        letter for letter, option in found.items() if sum(option in other for other in found.values()) == 1
    }


def _plain(text: str) -> str:
    return " " + " ".join(re.findall(r"-?\w+(?:[./]\d+)?", text.casefold())) + " "
