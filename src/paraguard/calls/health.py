"""When to try a call again, and when to call a service down."""

import random
from dataclasses import dataclass

from paraguard.errors import RateLimited

MANY_CALLS = 10  # fewer that fail in a row may just be bad cases
LONGEST_WAIT = 8.0
RATE_LIMIT_PATIENCE = 300.0  # seconds; a limit per minute has lifted long before
SILENCE_PATIENCE = 48.0  # seconds, and more where the timeout or earlier answers show a slow service


@dataclass
class Health:
    """One service's record since its last answer."""

    retries: int
    backoff: float
    slowest: float | None = None  # of all its answers; None before the first
    _failed_calls: int = 0
    _failing_since: float | None = None
    _refused_since: float | None = None

    def answered(self, seconds: float) -> None:
        self.slowest = max(self.slowest or 0, seconds)
        self.clear_failures()

    def clear_failures(self) -> None:
        self._failed_calls, self._failing_since, self._refused_since = 0, None, None

    @property
    def is_failing(self) -> bool:
        return self._failed_calls >= MANY_CALLS

    def failed(self, now: float, is_first_try: bool) -> bool:
        """True once many calls in a row have failed, for as long as one call's retries last."""
        self._failed_calls += is_first_try
        if self._failing_since is None:
            self._failing_since = now
        patience = sum(map(self._least_wait, range(1, self.retries + 1)))
        return self.is_failing and now - self._failing_since >= patience

    def refused(self, now: float, error: RateLimited) -> bool:
        """True once the limit has outlasted, or says that it will outlast, what is worth waiting for."""
        if self._refused_since is None:
            self._refused_since = now
        return now - self._refused_since + (error.retry_after or 0) > RATE_LIMIT_PATIENCE

    def wait(self, failures: int, retry_after: float | None) -> float:
        backoff = self._least_wait(failures) * random.uniform(1, 1.25)
        return max(backoff, min(retry_after or 0, RATE_LIMIT_PATIENCE))

    def silence_patience(self, timeout: float) -> float:
        return max(SILENCE_PATIENCE, 0.4 * timeout, 4 * (self.slowest or 0))

    def _least_wait(self, failures: int) -> float:
        return min(max(LONGEST_WAIT, self.backoff), self.backoff * 2.0 ** min(failures - 1, 30))
