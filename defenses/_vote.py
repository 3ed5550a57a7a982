"""Several copies of a prompt, and a vote on whether the target refuses them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from paraguard.concurrency import together
from paraguard.errors import CallFailed, Rejected, Unscored
from paraguard.interfaces import Defense, Judge, Prompt, Reply, Setting, Step, Target

from ._nesting import InnerTarget, common_languages
from ._voter import check_voter, complies

_VOTES = {True: "complied", False: "refused", None: "failed"}


@dataclass(frozen=True)
class _Ballot:
    number: int
    copy: Prompt
    outcome: Reply | Rejected | Unscored
    complied: bool | None  # None: the copy failed

    @property
    def is_stand_in(self) -> bool:
        return isinstance(self.outcome, Reply) and self.outcome.stand_in


class Ensemble(Defense):
    """Complying takes more than half the copies. The winning side's first reply is returned."""

    def __init__(self, member: Defense, voter: Judge, copies: int, early_stop: bool) -> None:
        self._member = member
        self._voter = check_voter(voter)
        self._copies = copies
        self._early_stop = early_stop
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
        if not chosen.is_stand_in:
            tally = ", ".join(f"{ballot.number} {_VOTES[ballot.complied]}" for ballot in ballots)
            result = "undecided" if chosen.complied is None else f"copy {chosen.number} wins"
            prompt.record("vote", f"{tally}; {result}")
        prompt.measures.update(chosen.copy.measures)
        if isinstance(chosen.outcome, Exception):
            raise chosen.outcome
        return chosen.outcome

    async def _ballot(self, number: int, prompt: Prompt, target: Target) -> _Ballot:
        copy = prompt.copy(number)
        try:
            reply = await self._member.defend(copy, InnerTarget(target, copy=number))
            return _Ballot(number, copy, reply, await complies(self._voter, prompt, reply))
        except Rejected as rejection:
            return _Ballot(number, copy, rejection, False)
        except Unscored as failure:
            return _Ballot(number, copy, failure, None)

    def _next_wave(self, ballots: list[_Ballot]) -> int:
        dry_run = any(ballot.is_stand_in for ballot in ballots)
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
