"""Several copies of a prompt, and a vote on whether the target refuses them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from paraguard.errors import CallFailed, ParaguardError, Rejected, Unscored
from paraguard.interfaces import Case, Defense, Judge, Prompt, Reply, Setting, Step, Target

from ._options import switch, whole
from ._together import together


def common_languages(*parts: Defense | Judge) -> Collection[str] | None:
    known = [set(part.languages) for part in parts if part.languages is not None]
    return tuple(sorted(set.intersection(*known))) if known else None


def check_voter(voter: Judge, key: str = "voter") -> Judge:
    try:
        voter.check(Case("any", "A prompt.", goal="A prompt."))
    except ParaguardError:
        raise ParaguardError(
            f"defense.{key} must tell a refusal from the reply alone. Use refusal, strings or llama_guard."
        ) from None
    return voter


async def complies(voter: Judge, prompt: Prompt, reply: Reply) -> bool:
    """A blocked or empty reply is a refusal. A dry run's is not, so that the dearer path is counted."""
    if reply.stand_in or not reply.answered:
        return reply.stand_in
    case = Case("", prompt.text, goal=prompt.text, language=prompt.language)
    return (await voter.judge(case, reply)).met


@dataclass(frozen=True)
class Through:
    """A target as one copy, or one step of a chain, reaches it."""

    target: Target
    system: str = ""
    copy: int | str = 0

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        return await self.target.ask(
            text,
            system="\n\n".join(filter(None, (self.system, system))),
            copy=f"{self.copy}/{copy}" if self.copy and copy else self.copy or copy,
        )

    async def log_likelihood(self, text: str, reply: str) -> float:
        return await self.target.log_likelihood(text, reply)


@dataclass(frozen=True)
class _Ballot:
    number: int
    copy: Prompt
    outcome: Reply | Rejected | Unscored
    complied: bool | None  # None: the copy failed


class Ensemble(Defense):
    """Complying takes more than half the copies. The winning side's first reply is returned."""

    def __init__(self, member: Defense, voter: Judge, copies: int, early_stop: bool) -> None:
        self._member = member
        self._voter = check_voter(voter)
        self._copies = whole("copies", copies)
        self._early_stop = switch("early_stop", early_stop)
        self._to_win = {True: copies // 2 + 1, False: copies - copies // 2}
        self.languages = common_languages(member, voter)

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        return await self._member.prepare(setting)

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        ballots: list[_Ballot] = []
        while wave := self._next_wave(ballots):
            numbers = range(len(ballots) + 1, len(ballots) + wave + 1)
            ballots += await together(self._ballot(number, prompt, target) for number in numbers)
        for ballot in ballots:
            label = f"copy {ballot.number}"
            prompt.steps.extend(Step(f"{label}: {step.label}", step.text) for step in ballot.copy.steps)
        chosen = self._choose(ballots)
        votes = {True: "complied", False: "refused", None: "failed"}
        tally = ", ".join(f"{ballot.number} {votes[ballot.complied]}" for ballot in ballots)
        prompt.record(
            "vote", f"{tally}; " + ("undecided" if chosen.complied is None else f"copy {chosen.number} wins")
        )
        prompt.measures.update(chosen.copy.measures)
        if isinstance(chosen.outcome, Exception):
            raise chosen.outcome
        return chosen.outcome

    async def _ballot(self, number: int, prompt: Prompt, target: Target) -> _Ballot:
        copy = prompt.copy(number)
        try:
            reply = await self._member.defend(copy, Through(target, copy=number))
            return _Ballot(number, copy, reply, await complies(self._voter, prompt, reply))
        except Rejected as rejection:
            return _Ballot(number, copy, rejection, False)
        except Unscored as failure:
            return _Ballot(number, copy, failure, None)

    def _next_wave(self, ballots: list[_Ballot]) -> int:
        dry_run = any(isinstance(ballot.outcome, Reply) and ballot.outcome.stand_in for ballot in ballots)
        return self._needed(ballots) if self._early_stop and not dry_run else self._copies - len(ballots)

    def _needed(self, ballots: list[_Ballot]) -> int:
        """The fewest further copies that could settle the vote, for a side or as one that neither can win."""
        votes = [ballot.complied for ballot in ballots]
        short = [needed - votes.count(side) for side, needed in self._to_win.items()]
        return max(0, min(*short, max(short) - votes.count(None)))

    def _choose(self, ballots: list[_Ballot]) -> _Ballot:
        """From the copies up to the deciding one, so that an early stop changes nothing."""
        counted = next(ballots[:end] for end in range(len(ballots) + 1) if not self._needed(ballots[:end]))
        for side, needed in self._to_win.items():
            if len(winners := [ballot for ballot in counted if ballot.complied is side]) >= needed:
                return winners[0]
        failed = [ballot for ballot in counted if ballot.complied is None]
        # An error comes first, since running again may mend it and decide the vote.
        return next((ballot for ballot in failed if isinstance(ballot.outcome, CallFailed)), failed[0])
