"""Ways to run work side by side that several parts share."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from functools import cache, wraps
from typing import TypeVar

Result = TypeVar("Result")


async def together(work: Iterable[Awaitable[Result]]) -> list[Result]:
    """Waits for all of it. Of several failures the first in order is raised, so timing changes nothing."""
    results = []
    for result in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def in_daemon(work: Callable[[], Result]) -> Future[Result]:
    """For work that may hang: Python waits at exit for an executor's threads, but not for a daemon."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def shared(load: Callable[[], Result]) -> Callable[[], Result]:
    """Loads once for the process, however many threads ask at the same moment."""
    lock, cached = threading.Lock(), cache(load)

    @wraps(load)
    def loaded() -> Result:
        with lock:
            return cached()

    return loaded
