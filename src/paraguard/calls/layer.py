"""The backends of one job, with the state that all their callers share."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any, Self

from paraguard.backends import Backend
from paraguard.calls.coordinator import Coordinator
from paraguard.calls.scope import start_task
from paraguard.calls.service import Service
from paraguard.errors import CallFailed, ParaguardError
from paraguard.text.digest import digest

OPEN_FILES = 4096  # a request in flight is an open file, and macOS allows 256 unless asked


class CallLayer(Coordinator):
    def __post_init__(self, budget_usd: float | None) -> None:
        super().__post_init__(budget_usd)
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

    async def measure_paces(self) -> None:
        """Before the cases start, and one model at a time, so that each has the machine to itself."""
        for service in self.services if self.estimated is None else ():
            await service.measure_pace()

    def require_keys(self) -> None:
        for service in self.services:
            service.backend.require_key()

    def send_more(self) -> None:
        for service in self.services:
            service.dispatcher.send_more()

    def stop(self, reason: ParaguardError | CallFailed, service: str) -> None:
        if not self.serving:
            self.stopped = self.stopped or reason
        for each in [self._services[service]] if self.serving else self.services:
            each.dispatcher.give_up(self.stopped or reason, in_flight_too=False)

    async def __aenter__(self) -> Self:
        if not self.serving:
            asyncio.get_running_loop().set_task_factory(start_task)
        if self.stopped:  # a job that starts over keeps only its ledger
            self.stopped, self._services = None, {}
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
                service.dispatcher.give_up(self.stopped, in_flight_too=hurries or service.backend.local)
            for service in self.services:
                await service.dispatcher.flights.land()
