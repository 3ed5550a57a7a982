"""How a backend tells what a call takes by itself, where the wait for its answer would say more."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, runtime_checkable

from msgspec import Struct

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.records import Usage

TRIES = 3  # the quickest counts, since the first loads the model and any may be disturbed
SENTENCES = (
    "The door is open.",
    "My neighbour walked to the market early in the morning, bought some bread and six apples for her "
    "children, and came home before it began to rain.",
)

_reported: ContextVar[list[float]] = ContextVar("reported")


def took(*seconds: float) -> None:
    """Reports the time of the calls that a backend is answering, in place of the round trip.

    Args:
        seconds: What each of its requests took, without any wait in a queue.
    """
    _reported.get([])[:] = seconds


@contextmanager
def reported_seconds() -> Iterator[list[float]]:
    """Holds what the backend last gave to `took`, or nothing."""
    seconds: list[float] = []
    token = _reported.set(seconds)
    try:
        yield seconds
    finally:
        _reported.reset(token)


class Pace(Struct, frozen=True):
    """The seconds that a model on this machine needs for each part of a call that runs alone."""

    call: float
    input_token: float = 0
    output_token: float = 0
    character: float = 0

    def of(self, usage: Usage) -> float:
        tokens = usage.input_tokens * self.input_token + usage.output_tokens * self.output_token
        return round(usage.calls * self.call + tokens + usage.characters * self.character, 3)


@runtime_checkable
class HasPace(Protocol):
    """A backend that works on many calls at once, so that no clock shows the time of one."""

    async def pace(self) -> Pace:
        """Measured while nothing else is asked of it."""


async def quickest(work: Callable[[], Awaitable[object]]) -> float:
    seconds = []
    for _ in range(TRIES):
        started = time.perf_counter()
        await work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def line_through(small: tuple[int, float], large: tuple[int, float]) -> tuple[float, float]:
    """From two sizes and their seconds: the seconds for any call, and those for each unit of size."""
    slope = max(0, large[1] - small[1]) / max(1, large[0] - small[0])
    return max(0, small[1] - slope * small[0]), slope


async def translation_pace(backend: TranslatorBackend) -> Pace:
    language = min(set(await backend.languages()) - {"en"})

    async def timed(text: str) -> tuple[int, float]:
        return len(text), await quickest(
            lambda: backend.translate([TranslationRequest(text, "en", language)])
        )

    call, character = line_through(await timed(SENTENCES[0]), await timed(SENTENCES[1]))
    return Pace(call, character=character)
