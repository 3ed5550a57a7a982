"""Whose call this is. It travels with the task, so that no defense or judge has to pass it along."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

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
