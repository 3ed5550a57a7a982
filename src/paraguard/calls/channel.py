"""One kind of call to one backend: cached, merged with its twins in flight, batched and tried again."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import msgspec

from paraguard.calls.cache import digest
from paraguard.calls.layer import Service
from paraguard.calls.ledger import Price
from paraguard.calls.scope import current_scope
from paraguard.errors import CallFailed, RateLimited, Transient
from paraguard.records import Usage

Request = TypeVar("Request")
Result = TypeVar("Result")

GATHER_BATCH_FOR = 0.005  # seconds


@dataclass
class _Call(Generic[Request, Result]):
    key: str
    request: Request
    answer: asyncio.Future[tuple[Result, float]]


@dataclass
class _Queue(Generic[Request, Result]):
    calls: list[_Call[Request, Result]] = field(default_factory=list)
    has_sender: bool = False


class Channel(ABC, Generic[Request, Result]):
    result_type: Any

    def __init__(self, service: Service, role: str, price: Price, *, cached: bool = True) -> None:
        self._service = service
        self._cache = service.cache if cached else None
        self._role = role
        self._price = price
        self._decoder = msgspec.json.Decoder(tuple[self.result_type, float])  # type: ignore[name-defined]
        self._queues: dict[Hashable, _Queue[Request, Result]] = {}

    @abstractmethod
    async def send(self, requests: Sequence[Request]) -> Sequence[Result]: ...

    @abstractmethod
    def usage(self, request: Request, result: Result | None) -> Usage:
        """What the call used or, with no result yet, the most that it can."""

    def stand_in(self, request: Request) -> Result | None:
        """What a dry run takes the answer to be. With None, the call is made."""
        return None

    def batch_group(self, request: Request) -> Hashable:
        return None

    async def call(self, request: Request, attempt: int = 0) -> Result:
        key = digest((type(request).__name__, request, attempt))
        result, seconds = await self._answer(key, request, attempt)
        current_scope().usage.setdefault(self._role, Usage()).add(self._priced(request, result, seconds))
        return result

    async def _answer(self, key: str, request: Request, attempt: int) -> tuple[Result, float]:
        service, layer = self._service, self._service.layer
        if self._cache and (stored := self._cache.get(key)):
            answer: tuple[Result, float] = self._decoder.decode(stored)
            return answer
        if layer.estimated is not None and (stand_in := self.stand_in(request)) is not None:
            if not attempt and (service.name, key) not in layer.estimated:
                layer.estimated.add((service.name, key))
                layer.ledger.charge(self._role, self._priced(request, stand_in, 0))
            return stand_in, 0
        if key in service.failed:
            raise CallFailed(service.failed[key])
        pending: asyncio.Future[tuple[Result, float]] | None = service.in_flight.get(key)
        if pending is None:
            pending = service.in_flight[key] = asyncio.get_running_loop().create_future()
            self._enqueue(_Call(key, request, pending))
        # Shielded, since others may wait for the same answer, and one that is paid for must be stored.
        return await asyncio.shield(pending)

    def _enqueue(self, call: _Call[Request, Result]) -> None:
        if self._service.backend.batch_size == 1:
            self._service.layer.spawn(self._deliver([call]))
            return
        queue = self._queues.setdefault(self.batch_group(call.request), _Queue())
        queue.calls.append(call)
        if not queue.has_sender:
            queue.has_sender = True
            self._service.layer.spawn(self._deliver([], queue))

    async def _deliver(
        self, batch: list[_Call[Request, Result]], queue: _Queue[Request, Result] | None = None
    ) -> None:
        """Sends a batch until it is answered or lost. One taken from a queue is filled as late as can be."""
        service, failures = self._service, 0
        if queue:
            await asyncio.sleep(GATHER_BATCH_FOR)
        try:
            while True:
                try:
                    async with service.limiter.slot():
                        if queue and not batch:
                            batch = self._take_batch(queue)
                        await self._send_and_store(batch)
                    return
                except Transient as error:
                    failures += not isinstance(error, RateLimited)
                    await service.layer.pause(service.retries.wait_after(error, failures))
        except Exception as error:
            if isinstance(error, CallFailed) and len(batch) > 1 and not service.retries.down:
                # Halves, so that one bad text does not take its batch down with it.
                service.layer.spawn(self._deliver(batch[: len(batch) // 2]))
                service.layer.spawn(self._deliver(batch[len(batch) // 2 :]))
                return
            for call in batch:
                if isinstance(error, CallFailed) and self._cache:
                    service.failed[call.key] = str(error)
                if service.in_flight.pop(call.key, None):
                    call.answer.set_exception(error)
                    call.answer.exception()  # its callers may be gone; that is no second fault to log

    def _take_batch(self, queue: _Queue[Request, Result]) -> list[_Call[Request, Result]]:
        backend = self._service.backend
        size = characters = 0
        for call in queue.calls[: backend.batch_size]:
            characters += self.usage(call.request, None).characters
            if size and characters > backend.batch_characters:
                break
            size += 1
        batch, queue.calls = queue.calls[:size], queue.calls[size:]
        queue.has_sender = bool(queue.calls)
        if queue.calls:
            self._service.layer.spawn(self._deliver([], queue))
        return batch

    async def _send_and_store(self, batch: list[_Call[Request, Result]]) -> None:
        service, ledger = self._service, self._service.layer.ledger
        requests = [call.request for call in batch]
        at_most = 0.0
        if ledger.budget_usd is not None:
            at_most = sum(self._price.of(self.usage(request, None)) or 0 for request in requests)
        async with ledger.reserve(at_most), service.sending():
            started = time.perf_counter()
            results = await self.send(requests)
            seconds = round(time.perf_counter() - started, 4)
            if len(results) != len(requests):
                raise Transient(f"the {self._role} gave {len(results)} answers to {len(requests)} requests")
            for call, result in zip(batch, results, strict=True):
                ledger.charge(self._role, self._priced(call.request, result, seconds))
                if self._cache:
                    self._cache.put(call.key, msgspec.json.encode((result, seconds)))
                service.in_flight.pop(call.key).set_result((result, seconds))

    def _priced(self, request: Request, result: Result, seconds: float) -> Usage:
        usage = self.usage(request, result)
        usage.seconds, usage.usd = seconds, self._price.of(usage)
        return usage
