"""What all the services of one job share."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, InitVar, dataclass
from pathlib import Path

from paraguard.calls.ledger import Ledger
from paraguard.errors import CallFailed, ParaguardError


@dataclass(eq=False)
class Coordinator(ABC):
    """With no `cache_dir` nothing is stored. A set for `estimated` makes it a dry run, and fills.

    A job stops for good at a fatal error or a service that is down. When `serving`, an error fails
    only its own call, as one client may have caused it; silence fails those that wait at that moment.
    """

    cache_dir: Path | None = None
    _: KW_ONLY
    concurrency: int | None = None
    retries: int = 5
    backoff: float = 0.5
    budget_usd: InitVar[float | None] = None
    estimated: set[tuple[str, str]] | None = None
    serving: bool = False

    def __post_init__(self, budget_usd: float | None) -> None:
        self.ledger = Ledger(budget_usd)
        self.stopped: ParaguardError | CallFailed | None = None

    @abstractmethod
    def require_keys(self) -> None:
        """Of all services, before the first paid call, so that none is made for a job that cannot end."""

    @abstractmethod
    def send_more(self) -> None:
        """Money has come free, which any service may be waiting for."""

    @abstractmethod
    def stop(self, reason: ParaguardError | CallFailed, service: str) -> None:
        """No further request leaves. Those in flight are paid for, so they may land."""
