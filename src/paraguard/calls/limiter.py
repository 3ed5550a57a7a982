"""How many requests a service gets at once, found from its answers.

A refusal (429) shows the limit: it is what the service still holds. Answers raise it again, slowly at first.
A server that queues never refuses, so it also gets no more than it has shown it can answer in time.
"""

import asyncio
import math
import random
from collections.abc import Callable

START = 4
CEILING = 512
FIRST_GROWTH = 7.0  # places gained by one answer, until the first refusal
FASTEST_GROWTH = 3.0
SLOWEST_GROWTH = 0.04  # and so about the share of requests that a steady limit refuses
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 5.0  # seconds, when all is refused and the service names no time
USUAL_TIMEOUT = 120.0
MEMORY = 0.9  # how much of the past an answer leaves in the estimate of a service's pace


class Limiter:
    def __init__(
        self, ceiling: int | None, timeout: float | None, on_room: Callable[[], None], start: int | None
    ) -> None:
        """`start` is how many go before the first answer. With None, the ceiling is known to be right."""
        self.in_flight = 0
        self._ceiling = ceiling or CEILING
        self._on_room = on_room
        self._limit = float(START if start else self._ceiling)
        self._refused_at: float | None = None  # the limit that the last refusal showed
        self._most = 0  # in flight at an answer, since all was last refused
        self._closed_at: float | None = None
        self._first_pause = 0.0
        self._next_step: asyncio.TimerHandle | None = None
        self._horizon = (timeout or USUAL_TIMEOUT) / 2 if start else math.inf
        self._load = self._seconds = 0.0
        self._in_time = min(start or self._ceiling, self._ceiling)

    @property
    def has_room(self) -> bool:
        return self.in_flight < min(int(self._limit), self._in_time)

    def answered(self, load: int, seconds: float, others_wait: bool) -> None:
        """`load` is how many were in flight when it was sent, itself included."""
        self._load, self._seconds = MEMORY * self._load + load, MEMORY * self._seconds + max(seconds, 1e-6)
        self._in_time = math.ceil(min(self._ceiling, self._horizon * self._load / self._seconds))
        self._most = max(self._most, load)
        if not others_wait or not 0 < self._limit < self._in_time:
            return
        if self._refused_at is None:  # spread a little, so that the first refusal is back before the rest go
            places, spread = FIRST_GROWTH, seconds / 4
        else:  # spread evenly, since that makes the most of a limit per second
            gained = max(0, 1 - (self._refused_at + 1) / self._limit)
            places, spread = max(SLOWEST_GROWTH, (self._limit + 1) ** -2) + FASTEST_GROWTH * gained, seconds
        asyncio.get_running_loop().call_later(random.uniform(0, spread), self._grow, places, self._refused_at)

    def refused(self, seconds: float, retry_after: float | None) -> None:
        self._limit = self._refused_at = min(int(self._limit), self.in_flight)
        if self._limit:
            return
        loop = asyncio.get_running_loop()
        now = loop.time()
        if self._closed_at is None:
            self._closed_at, pause = now, self._first_pause
        else:
            pause = (now - self._closed_at) / 2
        if self._next_step:
            self._next_step.cancel()
        pause = retry_after or min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)
        self._next_step = loop.call_later(pause, self._probe, now + pause - self._closed_at, seconds)

    def overloaded(self, load: int) -> bool:
        """Halves the most for good, since each such failure wastes the work of all in flight.

        False where the request was alone, so that fewer cannot help.
        """
        self._ceiling = min(self._ceiling, max(1, load // 2))
        self._in_time = min(self._in_time, self._ceiling)
        return load > 1

    def _grow(self, places: float, refused_at: float | None) -> None:
        if self._limit:
            grown = self._limit + (places if self._refused_at == refused_at else SLOWEST_GROWTH)
            self._limit = min(grown, self._ceiling)
            self._on_room()

    def _probe(self, closed_for: float, refusal_takes: float) -> None:
        self._limit = 1
        wait = max(SHORTEST_PAUSE / 2, 2 * refusal_takes)
        self._next_step = asyncio.get_running_loop().call_later(wait, self._reopen, closed_for)
        self._on_room()

    def _reopen(self, closed_for: float) -> None:
        """The probe was not refused: a new minute's allowance, say. Back to the old pace."""
        self._limit = self._refused_at = max(1, self._most)
        self._closed_at, self._first_pause, self._most = None, 0.8 * closed_for, 0
        self._on_room()
