"""The backends of one job, with the state that all their callers share."""

from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, Self

from paraguard.backends import Backend
from paraguard.calls.ledger import Ledger
from paraguard.calls.service import Service as Service
from paraguard.errors import CallFailed, ParaguardError
from paraguard.text.digest import digest

OPEN_FILES = 4096  # a request in flight is an open file, and macOS allows 256 unless asked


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
        serving: bool = False,
    ) -> None:
        """With no `cache_dir` nothing is stored. A set for `estimated` makes it a dry run, and fills.

        A job stops for good at a fatal error or a service that is down. When `serving`, an error fails
        only its own call, as one client may have caused it; silence fails those that wait at that moment.
        """
        self.cache_dir = cache_dir
        self.concurrency = concurrency
        self.retries = retries
        self.backoff = backoff
        self.estimated = estimated
        self.serving = serving
        self.ledger = Ledger(budget_usd)
        self.stopped: ParaguardError | CallFailed | None = None
        self._services: dict[str, Service] = {}

    @property
    def services(self) -> Collection[Service]:
        return self._services.values()

    def service(self, backend: Backend, identity: Mapping[str, Any] | None = None) -> Service:
        """One model in two roles is one service: loaded once, under one limit."""
        identity = backend.identity if identity is None else identity
        name = digest(identity)
        if name not in self._services:
            self._services[name] = Service(self, backend, identity)
        return self._services[name]

    def stop(self, reason: ParaguardError | CallFailed, cause: Service) -> None:
        """No further request leaves. Those in flight are paid for, so they may land."""
        if not self.serving:
            self.stopped = self.stopped or reason
        for service in [cause] if self.serving else self.services:
            service.give_up(self.stopped or reason, in_flight_too=False)

    async def __aenter__(self) -> Self:
        with suppress(ImportError, ValueError, OSError):
            import resource

            allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            if 0 <= allowed < OPEN_FILES:
                resource.setrlimit(
                    resource.RLIMIT_NOFILE, (OPEN_FILES if most < 0 else min(most, OPEN_FILES), most)
                )
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.stopped = self.stopped or ParaguardError("The run has ended.")
        hurries = self.serving or (kind is not None and not issubclass(kind, Exception))  # as at Ctrl-C
        async with AsyncExitStack() as closing:
            for service in self.services:
                closing.push_async_callback(service.close)
                service.give_up(self.stopped, in_flight_too=hurries or service.backend.local)
            for service in self.services:
                await service.land()
