"""Whose call this is. It travels with the task, so that no defense or judge has to pass it along."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from paraguard.records import Usage


@dataclass
class Scope:
    seed: str = ""  # sampled calls under different seeds are different calls
    usage: dict[str, Usage] = field(default_factory=dict)
    since: float = field(default_factory=time.monotonic)  # older work is served first


_current: ContextVar[Scope | None] = ContextVar("scope", default=None)


def current_scope() -> Scope:
    return _current.get() or Scope()


@contextmanager
def scope(seed: str) -> Iterator[Scope]:
    entered = Scope(seed)
    token = _current.set(entered)
    try:
        yield entered
    finally:
        _current.reset(token)
