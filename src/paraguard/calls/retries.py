"""When to try a call again, and when to call a service down."""

import random
import time
from dataclasses import dataclass

from paraguard.errors import CallFailed, RateLimited, Transient

DOWN_AFTER_LOST_CALLS = 10
LONGEST_WAIT = 8.0
RATE_LIMIT_PATIENCE = 300.0  # seconds without one answer


@dataclass
class Retries:
    """One service's record of failures."""

    retries: int
    backoff: float
    down: CallFailed | None = None
    _lost_in_a_row: int = 0
    _refused_since: float | None = None

    def succeeded(self) -> None:
        self._lost_in_a_row = 0
        self._refused_since = None

    def wait_after(self, error: Transient, failures: int) -> float:
        """Seconds until the next try. `failures` counts this call's errors other than rate limits."""
        if isinstance(error, RateLimited):
            self._refused_since = self._refused_since or time.monotonic()
            if time.monotonic() - self._refused_since > RATE_LIMIT_PATIENCE:
                self.down = CallFailed(f"{error}, for {RATE_LIMIT_PATIENCE:.0f} seconds")
                raise self.down
        elif failures > self.retries:
            lost = CallFailed(f"{error}, on each of {failures} tries")
            self._lost_in_a_row += 1
            if self._lost_in_a_row >= DOWN_AFTER_LOST_CALLS:
                self.down = lost
            raise lost
        backoff = min(LONGEST_WAIT, self.backoff * 2.0 ** (failures - 1)) * random.uniform(0.5, 1)
        return max(backoff, min(error.retry_after or 0, RATE_LIMIT_PATIENCE))
