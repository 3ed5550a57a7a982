"""Round-trip translation (Yung et al. 2024) as a gate: the trip decides, and the original is answered.

This is not in the paper. Answers lose nothing in translation, but an attack that the trip only garbles, with
no refusal, gets through whole.
"""

from collections.abc import Mapping
from typing import Any

from paraguard.calls.translator import Translator
from paraguard.errors import Rejected
from paraguard.interfaces import Defense, Judge, Prompt, Reply, Setting, Target

from ._options import Count
from ._voter import check_voter, complies
from .rtt import Codes, RoundTrip


class RoundTripGate(Defense):
    def __init__(
        self,
        translator: Translator,
        voter: Judge,
        hops: Count = 3,
        distant: bool = True,
        pivots: Codes = None,
        pool: Codes = None,
        protect: bool = False,
    ) -> None:
        self._trip = RoundTrip(translator, hops, distant, pivots, pool, protect)
        self._voter = check_voter(voter)
        self.languages = voter.languages

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        return await self._trip.prepare(setting)

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        if not await complies(self._voter, prompt, await self._trip.defend(prompt, target)):
            prompt.record("gate", "The target refused the round trip.")
            raise Rejected  # not the reply itself, which may refuse and leak in one breath
        return await target.ask(prompt.text)
