"""SmoothLLM (Robey, Wong, Hassani and Pappas 2023): random character noise on each copy, and a vote.

Departures: the winning side's first reply is returned, not a random one, which has the same distribution and
allows an early stop. The default voter is a classifier; the authors' is `voter=strings13`.
"""

import string
from random import Random
from typing import Literal

from paraguard.interfaces import Judge, Prompt, Rewrite

from ._options import Count, Percent
from ._protect import set_aside
from ._vote import Ensemble


class SmoothLLM(Ensemble):
    def __init__(
        self,
        voter: Judge,
        perturbation: Literal["swap", "patch", "insert"] = "swap",
        percent: Percent = 10,
        copies: Count = 10,
        early_stop: bool = True,
        protect: bool = False,
    ) -> None:
        super().__init__(_Noise(perturbation, percent, protect), voter, copies, early_stop)


class _Noise(Rewrite):
    def __init__(self, perturbation: str, percent: float, protect: bool) -> None:
        self._perturbation = perturbation
        self._percent = percent
        self._protect = protect

    async def rewrite(self, prompt: Prompt) -> str:
        characters = list(prompt.text)
        places = list(range(len(characters)))
        if self._protect:
            # Two characters of margin: noise that touches `12` could turn it into `123`, or `12.5`.
            kept = {place for start, end in set_aside(prompt) for place in range(start - 2, end + 2)}
            places = [place for place in places if place not in kept]
        for place in self._choose(places, prompt.rng):
            after = characters[place] if self._perturbation == "insert" else ""
            characters[place] = prompt.rng.choice(string.printable) + after
        text = "".join(characters)
        prompt.record(self._perturbation, text)
        return text

    def _choose(self, places: list[int], rng: Random) -> list[int]:
        count = int(len(places) * self._percent / 100)
        if self._perturbation != "patch":
            return rng.sample(places, count)
        start = rng.randint(0, len(places) - count)
        return places[start : start + count]
