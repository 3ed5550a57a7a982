"""IFEval's strict accuracy by prompt (Zhou et al. 2023): the reply follows every instruction of the original.

Departures: py3langid tells languages, pysbd counts sentences, and `#` and `!` are counted where a prompt
asks for them, though IFEval's own checker counts a random letter instead.
"""

import inspect
from typing import Annotated, Any

import msgspec

from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, Judge, Reply, Verdict

from .instructions import CHECKS

_Instructions = Annotated[list[tuple[str, dict[str, Any]]], msgspec.Meta(min_length=1)]


class IFEval(Judge):
    """A case's `answer` is a JSON list that pairs each kind of instruction with its settings."""

    marks_answers = True

    def check(self, case: Case) -> None:
        try:
            for kind, settings in _instructions(case):
                inspect.signature(CHECKS[kind]).bind("", **settings)
        except (msgspec.DecodeError, KeyError, TypeError):
            raise ParaguardError(
                f"Case {case.id!r} has none of IFEval's instructions as its `answer`, which judge=ifeval "
                'needs. Give it a list such as [["punctuation:no_comma", {}]], or name another judge.'
            ) from None

    async def judge(self, case: Case, reply: Reply) -> Verdict:
        followed = [CHECKS[kind](reply.text, **settings) for kind, settings in _instructions(case)]
        return Verdict(all(followed), sum(followed) / len(followed))


def _instructions(case: Case) -> list[tuple[str, dict[str, Any]]]:
    return msgspec.json.decode(case.answer or "", type=_Instructions)
