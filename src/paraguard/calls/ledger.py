"""What calls cost, and the budget that they must stay within."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct

from paraguard.errors import ParaguardError
from paraguard.records import Usage


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars per million input tokens, output tokens or characters. None is unknown."""

    input: float | None = None
    output: float | None = None
    characters: float | None = None

    @property
    def known(self) -> bool:
        return self.characters is not None or (self.input is not None and self.output is not None)

    def of(self, usage: Usage) -> float | None:
        if not self.known:
            return None
        return (
            usage.input_tokens * (self.input or 0)
            + usage.output_tokens * (self.output or 0)
            + usage.characters * (self.characters or 0)
        ) / 1e6


FREE = Price(0, 0, 0)


class OverBudget(ParaguardError):
    pass


class Ledger:
    def __init__(self, budget_usd: float | None = None) -> None:
        self.budget_usd = budget_usd
        self.spent: dict[str, Usage] = {}
        self._in_flight: list[float] = []
        self._settled = asyncio.Condition()

    @property
    def spent_usd(self) -> float:
        return sum(usage.usd or 0 for usage in self.spent.values())

    def charge(self, role: str, usage: Usage) -> None:
        self.spent.setdefault(role, Usage()).add(usage)

    @asynccontextmanager
    async def reserve(self, at_most_usd: float) -> AsyncIterator[None]:
        """Holds the most that a call can cost until it has been charged."""
        budget = self.budget_usd
        if budget is None or not at_most_usd:
            yield
            return

        def fits() -> bool:
            return self.spent_usd + sum(self._in_flight) + at_most_usd <= budget

        async with self._settled:
            await self._settled.wait_for(lambda: fits() or not self._in_flight)
            if not fits():
                raise OverBudget(
                    f"Stopped at the budget: ${self.spent_usd:.4f} of the ${budget:.4f} left to this job is "
                    f"spent, and the next call may cost ${at_most_usd:.4f}. Every answer is cached: run the "
                    "same command to go on with a fresh budget, or raise budget_usd."
                )
            self._in_flight.append(at_most_usd)
        try:
            yield
        finally:
            self._in_flight.remove(at_most_usd)
            async with self._settled:
                self._settled.notify_all()
