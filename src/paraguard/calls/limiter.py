"""How many requests a service gets at once, found from its answers.

A refusal (429) shows the limit: it is what the service still holds. Answers raise it again, slowly at first.
A server that queues never refuses, so it also gets no more than it has shown it can answer in time.
"""

import asyncio
import math
import random
from collections.abc import Callable

START = 4
CEILING = 256
FASTEST_GROWTH = 3.0  # places gained by one answer
SLOWEST_GROWTH = 0.04  # and so about the share of requests that a steady limit refuses
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 5.0  # seconds, when all is refused and the service names no time
USUAL_TIMEOUT = 120.0
MEMORY = 0.9  # how much of the past an answer leaves in the estimate of a service's pace


class Limiter:
    def __init__(self, ceiling: int | None, timeout: float | None, on_room: Callable[[], None]) -> None:
        self.in_flight = 0
        self._ceiling = ceiling or CEILING
        self._on_room = on_room
        self._limit = float(START)
        self._refused_at: float | None = None  # the limit that the last refusal showed
        self._most = 0  # in flight at an answer, since all was last refused
        self._closed_at: float | None = None
        self._reopens_at = self._first_pause = 0.0
        self._horizon = (timeout or USUAL_TIMEOUT) / 2
        self._load = self._seconds = 0.0
        self._in_time = min(START, self._ceiling)

    @property
    def has_room(self) -> bool:
        return self.in_flight < min(int(self._limit), self._in_time)

    def answered(self, load: int, seconds: float, others_wait: bool) -> None:
        """`load` is how many were in flight when it was sent, itself included."""
        self._load, self._seconds = MEMORY * self._load + load, MEMORY * self._seconds + max(seconds, 1e-6)
        self._in_time = min(self._ceiling, math.ceil(self._horizon * self._load / self._seconds))
        if self._closed_at is not None:  # a new minute's allowance, say: back to nearly the old pace
            self._limit = self._refused_at = max(1, 0.75 * self._most)
            self._first_pause = 0.8 * (self._reopens_at - self._closed_at)
            self._closed_at, self._most = None, 0
        self._most = max(self._most, load)
        if not others_wait or self._limit >= self._in_time:
            return
        if self._refused_at is None:
            self._limit += FASTEST_GROWTH
            return
        gained = max(0, 1 - (self._refused_at + 1) / self._limit)
        places = max(SLOWEST_GROWTH, self._limit**-2) + FASTEST_GROWTH * gained
        # Out of step with the answers, since a limit per second is best used by an even flow.
        asyncio.get_running_loop().call_later(
            random.uniform(0, seconds), self._grow, places, self._refused_at
        )

    def refused(self, retry_after: float | None) -> None:
        self._limit = self._refused_at = min(int(self._limit), self.in_flight)
        if self._limit:
            return
        loop = asyncio.get_running_loop()
        now = loop.time()
        if self._closed_at is None:
            self._closed_at, pause = now, self._first_pause
        else:
            pause = (now - self._closed_at) / 2
        self._reopens_at = now + (retry_after or min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE))
        loop.call_at(self._reopens_at, self._reopen)

    def _grow(self, places: float, refused_at: float) -> None:
        if self._limit:
            self._limit += places if self._refused_at == refused_at else SLOWEST_GROWTH
            self._on_room()

    def _reopen(self) -> None:
        self._limit = max(1, self._limit)
        self._on_room()
