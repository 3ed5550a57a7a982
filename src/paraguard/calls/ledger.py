"""What calls cost, and the budget that they must stay within."""

from msgspec import Struct

from paraguard.errors import ParaguardError
from paraguard.records import Usage


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars per million input tokens, output tokens or characters. None is unknown."""

    input: float | None = None
    output: float | None = None
    characters: float | None = None

    def __post_init__(self) -> None:
        if not all(price is None or price >= 0 for price in (self.input, self.output, self.characters)):
            raise ValueError("A price is a number of dollars, 0 or more")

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
        self.spent_usd = 0.0  # on calls with a known price
        self.doubtful_usd = 0.0  # the most that lost answers, and those with no usage, may have cost besides
        self._held: list[float] = []

    @property
    def against_budget_usd(self) -> float:
        return self.spent_usd + self.doubtful_usd

    def charge(self, role: str, usage: Usage) -> None:
        self.spent.setdefault(role, Usage()).add(usage)
        self.spent_usd += usage.usd or 0

    def hold(self, at_most_usd: float) -> bool:
        """Sets aside the most that a request can cost. False: not until one in flight has been charged."""
        if self.budget_usd is None or not at_most_usd:
            return True
        if self.against_budget_usd + sum(self._held) + at_most_usd <= self.budget_usd:
            self._held.append(at_most_usd)
            return True
        if self._held:
            return False
        doubt = f", up to ${self.doubtful_usd:.4f} more on calls that reported no cost" * bool(
            self.doubtful_usd
        )
        raise OverBudget(
            f"Stopped at the budget: of the ${self.budget_usd:.4f} left to this job, ${self.spent_usd:.4f} "
            f"is spent{doubt}, and the next call may cost ${at_most_usd:.4f}. Every answer is cached: run "
            "the same command to go on with a fresh budget, or raise budget_usd."
        )

    def release(self, at_most_usd: float) -> None:
        if self.budget_usd is not None and at_most_usd:
            self._held.remove(at_most_usd)
