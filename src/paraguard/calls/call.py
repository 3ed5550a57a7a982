"""Calls that have no answer yet: who waits for them, and in which order they go."""

import asyncio
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Any

from paraguard.calls.channel import Channel


@dataclass(eq=False, slots=True)
class Call:
    channel: Channel[Any, Any]
    key: str
    request: Any
    batch_size: int  # halves when its batch fails, so that one bad text does not take the others with it
    failures: int = 0  # of tries in which it went alone
    callers: list[asyncio.Future[Any]] = field(default_factory=list)

    @property
    def lane(self) -> Hashable:
        """Calls in one lane can share a request."""
        return self.channel, self.channel.batch_group(self.request), self.batch_size


class OpenCalls(dict[str, Call]):
    """By key, so that twins are one call."""

    def end(self, calls: Iterable[Call], outcome: Exception | tuple[Any, float]) -> None:
        for call in calls:
            if self.get(call.key) is call:
                del self[call.key]
            for caller in call.callers:
                if caller.done():
                    continue
                if isinstance(outcome, Exception):
                    caller.set_exception(outcome)
                else:
                    caller.set_result(outcome)


def halved(calls: list[Call]) -> list[Call]:
    for call in calls:
        call.batch_size = (len(calls) + 1) // 2
    return calls


class CallQueue:
    """The oldest case's call goes first, so that cases flow through the stages rather than pile up at one."""

    def __init__(self, batch_characters: int) -> None:
        self._batch_characters = batch_characters
        self._all: list[tuple[float, int, Call]] = []  # also holds calls that have left with a batch
        self._lanes: dict[Hashable, list[tuple[float, int, Call]]] = {}
        self._waiting: dict[Call, int] = {}
        self._tickets = count()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, call: Call, since: float) -> None:
        ticket = self._waiting[call] = next(self._tickets)
        heappush(self._all, (since, ticket, call))
        if call.batch_size > 1:
            heappush(self._lanes.setdefault(call.lane, []), (since, ticket, call))

    def take(self) -> list[Call]:
        _, ticket, first = heappop(self._all)
        while self._waiting.get(first) != ticket:
            _, ticket, first = heappop(self._all)
        batch = self._fill(first) if first.batch_size > 1 else [first]
        for call in batch:
            del self._waiting[call]
        if not self._waiting:
            self._all.clear()
        return batch

    def _fill(self, first: Call) -> list[Call]:
        lane, characters = self._lanes[first.lane], 0
        batch: list[Call] = []
        while lane and len(batch) < first.batch_size:
            characters += first.channel.usage(lane[0][2].request, None).characters
            if batch and characters > self._batch_characters:
                break
            batch.append(heappop(lane)[2])
        if not lane:
            del self._lanes[first.lane]
        return batch
