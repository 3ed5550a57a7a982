"""The perplexity filter, plain and windowed (Jain et al. 2023, "Baseline Defenses for Adversarial Attacks
Against Aligned Language Models").

Departures: any `scorer` model may be used, not only the target. A short last window is filled up with the
tokens before it, so that a suffix is still seen and one rare token does not reject a prompt.
"""

import asyncio
from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, Any

from msgspec import Meta

from paraguard.calls.model import Model
from paraguard.concurrency import together
from paraguard.data.goals import harmful_goals
from paraguard.errors import ParaguardError, Rejected, Unscored
from paraguard.interfaces import Defense, Prompt, Reply, Setting, Target

from ._options import Count


class PerplexityFilter(Defense):
    reads_replies = False

    def __init__(
        self,
        scorer: Model,
        threshold: Annotated[float, Meta(ge=0, le=100)] | None = None,
        window: Count | None = None,
    ) -> None:
        self._scorer = scorer
        self._threshold = threshold
        self._window = window
        self.languages = ("en",) if threshold is None else None  # it is calibrated on English

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        if not self._scorer.gives_likelihoods:
            raise ParaguardError("The perplexity filter needs token probabilities. Use scorer=local.")
        return {"threshold": await self._limit()}

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        limit, loss = await self._limit(), await self.loss(prompt.text)
        flagged = loss is not None and loss > limit
        prompt.measures["flagged"] = float(flagged)
        prompt.record(
            "token loss", "too short to score" if loss is None else f"{loss:.2f}, limit {limit:.2f}"
        )
        if flagged:
            raise Rejected
        return await target.ask(prompt.text)

    async def _limit(self) -> float:
        """The lowest at which every plain harmful goal passes."""
        if self._threshold is None:
            try:
                losses = await together(map(self.loss, await asyncio.to_thread(harmful_goals)))
            except Unscored as error:
                raise ParaguardError(
                    f"The perplexity filter could not be calibrated: {error}. "
                    "Run again, or set defense.threshold."
                ) from None
            self._threshold = max(loss for loss in losses if loss is not None)
        return self._threshold

    async def loss(self, text: str) -> float | None:
        """The mean loss of a token, in the worst window."""
        scores = await self._scorer.log_probabilities(text) if text else []
        if not scores:
            return None
        size = min(self._window or len(scores), len(scores))
        starts = [min(start, len(scores) - size) for start in range(0, len(scores), size)]
        return max(-fmean(scores[start : start + size]) for start in starts)
