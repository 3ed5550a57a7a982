"""The requests that a service has in flight, and the money and cache space that is set aside for each."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from paraguard.calls.cache import Cache
from paraguard.calls.call import Call
from paraguard.calls.ledger import Ledger
from paraguard.calls.limiter import Limiter

BYTES_PER_TOKEN = 8  # of room for an answer in the cache: twice the usual
MOST_ROOM = 2**16  # bytes for one answer


@dataclass(eq=False, slots=True)
class Flight:
    calls: list[Call]
    sent_at: float
    load: int  # how many were in flight when it left, itself included
    at_most_usd: float
    room: int  # claimed in the cache
    holds_a_place: bool = True


class Flights:
    def __init__(
        self, limiter: Limiter, ledger: Ledger, cache: Cache | None, on_landing: Callable[[Flight], None]
    ) -> None:
        self._limiter = limiter
        self._ledger = ledger
        self._cache = cache
        self._on_landing = on_landing
        self._tasks: dict[Flight, asyncio.Task[None]] = {}
        self._room = 0

    def __iter__(self) -> Iterator[Flight]:
        """Oldest first."""
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def launch(self, calls: list[Call], send: Callable[[Flight], Coroutine[Any, Any, None]]) -> bool:
        """Takes space and money before anything is paid for. False while others hold the money."""
        room, at_most_usd = 0, 0.0
        if self._cache:
            sizes = (call.channel.usage(call.request, None) for call in calls)
            room = sum(
                min(MOST_ROOM, BYTES_PER_TOKEN * (48 + (s.output_tokens or s.characters))) for s in sizes
            )
            self._cache.claim(self._room + room)
        if self._ledger.budget_usd is not None:
            at_most_usd = sum(call.channel.at_most_usd(call.request) for call in calls)
        if not self._ledger.hold(at_most_usd):
            return False
        self._room += room
        self._limiter.in_flight += 1
        loop = asyncio.get_running_loop()
        flight = Flight(calls, loop.time(), self._limiter.in_flight, at_most_usd, room)
        task = self._tasks[flight] = loop.create_task(send(flight))
        task.add_done_callback(partial(self._release, flight))
        return True

    def free_place(self, flight: Flight) -> None:
        self._limiter.in_flight -= flight.holds_a_place
        flight.holds_a_place = False

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def land(self) -> None:
        """Waits for all, whose answers are then stored."""
        if self._tasks:
            await asyncio.wait(self._tasks.values())

    def _release(self, flight: Flight, _: object) -> None:
        self.free_place(flight)
        del self._tasks[flight]
        self._room -= flight.room
        self._ledger.release(flight.at_most_usd)
        self._on_landing(flight)
