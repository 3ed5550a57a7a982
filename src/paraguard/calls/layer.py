"""The backends of one job, with the state that all their callers share."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self

from paraguard.backends import Backend
from paraguard.calls.cache import Cache, digest
from paraguard.calls.ledger import Ledger
from paraguard.calls.limiter import Limiter
from paraguard.calls.retries import Retries
from paraguard.errors import CallFailed, ParaguardError

LET_PAID_CALLS_LAND = 30.0  # seconds


class CallLayer:
    def __init__(
        self,
        cache_dir: Path | None = None,
        *,
        concurrency: int | None = None,
        retries: int = 5,
        backoff: float = 0.5,
        budget_usd: float | None = None,
        estimated: set[tuple[str, str]] | None = None,
    ) -> None:
        """With no `cache_dir` nothing is stored. A set for `estimated` makes it a dry run, and fills."""
        self.cache_dir = cache_dir
        self.concurrency = concurrency
        self.retries = retries
        self.backoff = backoff
        self.estimated = estimated
        self.ledger = Ledger(budget_usd)
        self.stopped: ParaguardError | None = None
        self._stopping = asyncio.Event()
        self._services: dict[str, Service] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def service(self, backend: Backend, identity: Mapping[str, Any] | None = None) -> "Service":
        """One model in two roles is one service: loaded once, under one limit."""
        identity = backend.identity if identity is None else identity
        name = digest(identity)
        if name not in self._services:
            self._services[name] = Service(self, backend, identity)
        return self._services[name]

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def stop(self, reason: ParaguardError) -> None:
        """No further request leaves."""
        self.stopped = self.stopped or reason
        self._stopping.set()

    async def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._stopping.wait()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.stop(ParaguardError("The run has ended."))
        interrupted = kind is not None and not issubclass(kind, Exception)
        if self._tasks and not interrupted:
            await asyncio.wait(self._tasks, timeout=LET_PAID_CALLS_LAND)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for service in self._services.values():
            await service.close()


class Service:
    def __init__(self, layer: CallLayer, backend: Backend, identity: Mapping[str, Any]) -> None:
        self.layer = layer
        self.backend = backend
        self.name = digest(identity)
        self.cache = Cache(layer.cache_dir, identity) if layer.cache_dir else None
        self.limiter = Limiter(backend.concurrency or layer.concurrency)
        self.retries = Retries(layer.retries, layer.backoff)
        self.in_flight: dict[str, asyncio.Future[Any]] = {}
        self.failed: dict[str, str] = {}  # asked once in a job; the next run asks again

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[None]:
        if self.layer.stopped:
            raise self.layer.stopped.with_traceback(None)
        if self.retries.down:
            raise CallFailed(str(self.retries.down))
        try:
            if self.cache:
                self.cache.open_for_writing()
            yield
        except ParaguardError as error:
            self.layer.stop(error)
            raise
        self.retries.succeeded()

    async def close(self) -> None:
        await self.backend.close()
        if self.cache:
            self.cache.close()
