"""Whose call this is. It travels with the task, so that no defense or judge has to pass it along."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from paraguard.calls.clock import Clock
from paraguard.interfaces import Stop
from paraguard.records import Usage


@dataclass
class Scope:
    seed: str = ""  # sampled calls under different seeds are different calls
    usage: dict[str, Usage] = field(default_factory=dict)
    since: float = field(default_factory=time.monotonic)  # older work is served first
    samples: Counter[str] = field(default_factory=Counter)  # how often each sampled call has been made
    received: dict[str, tuple[str, Stop]] = field(default_factory=dict)  # the target's replies, by answer
    trace: list[tuple[int, int]] | None = None  # checksums of each request and its answer
    clock: Clock = field(default_factory=Clock)
    answer_seconds: dict[str, float] = field(default_factory=dict)  # of the target's calls, by answer

    def latency(self, answer: str) -> tuple[float | None, float | None]:
        """The seconds of the longest chain of calls, and what they add to the call that gave this answer.

        If the answer was withheld or changed, the target's slowest call stands for that one.
        """
        if not math.isfinite(total := self.clock.now):
            return None, None
        own = self.answer_seconds.get(answer, max(self.answer_seconds.values(), default=0))
        return round(total, 3), max(0, round(total - own, 3))


_current: ContextVar[Scope | None] = ContextVar("scope", default=None)


def current_scope() -> Scope:
    return _current.get() or Scope()


@contextmanager
def scope(seed: str, *, traced: bool = False) -> Iterator[Scope]:
    entered = Scope(seed, trace=[] if traced else None)
    token = _current.set(entered)
    try:
        yield entered
    finally:
        _current.reset(token)


def start_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
    """The event loop's task factory. It shows a clock what runs side by side, however that is started."""
    task = asyncio.Task(work, loop=loop, **options)
    if within := _current.get():
        within.clock.branch(task, asyncio.current_task(loop))
    return task
