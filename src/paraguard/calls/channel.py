"""One kind of call to one backend, in one role: its key, its stored form and its price."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import msgspec

from paraguard.calls.ledger import Price
from paraguard.calls.scope import current_scope
from paraguard.calls.service import Service
from paraguard.records import Usage
from paraguard.text.digest import digest

Request = TypeVar("Request")
Result = TypeVar("Result")


class Channel(ABC, Generic[Request, Result]):
    result_type: Any

    def __init__(self, service: Service, role: str, price: Price, *, cached: bool = True) -> None:
        self.role = role
        self._service = service
        self._cache = service.cache if cached else None
        self._price = price
        self._decoder = msgspec.json.Decoder(tuple[self.result_type, float])  # type: ignore[name-defined]

    @abstractmethod
    async def send(self, requests: Sequence[Request]) -> Sequence[Result]: ...

    @abstractmethod
    def usage(self, request: Request, result: Result | None) -> Usage:
        """What the call used or, with no result yet, the most that it can."""

    def is_metered(self, result: Result) -> bool:
        """False where `usage` can only estimate."""
        return True

    def stand_in(self, request: Request) -> Result | None:
        """What a dry run takes the answer to be. With None, the call is made."""
        return None

    def batch_group(self, request: Request) -> Hashable:
        return None

    async def call(self, request: Request, attempt: int = 0) -> Result:
        key, scope = digest((type(request).__name__, request, attempt)), current_scope()
        answer = self.stored(key) or self._estimated(key, request, attempt)
        result: Result
        result, seconds = answer or await self._service.ask(self, key, request, scope.since)
        scope.usage.setdefault(self.role, Usage()).add(self._priced(request, result, seconds))
        return result

    def stored(self, key: str) -> tuple[Result, float] | None:
        stored = self._cache and self._cache.get(key)
        try:
            return self._decoder.decode(stored) if stored else None
        except msgspec.DecodeError:  # a plug-in's answer of the wrong type
            return None

    def at_most_usd(self, request: Request) -> float:
        return self._price.of(self.usage(request, None)) or 0

    def charge(self, request: Request, result: Result, seconds: float) -> None:
        ledger, usage = self._service.layer.ledger, self._priced(request, result, seconds)
        ledger.charge(self.role, usage)
        if not self.is_metered(result):
            ledger.doubtful_usd += max(0, self.at_most_usd(request) - (usage.usd or 0))

    def store(self, key: str, result: Result, seconds: float) -> None:
        if self._cache:
            self._cache.put(key, msgspec.json.encode((result, seconds)))

    def _estimated(self, key: str, request: Request, attempt: int) -> tuple[Result, float] | None:
        layer = self._service.layer
        if layer.estimated is None or (stand_in := self.stand_in(request)) is None:
            return None
        if not attempt and (self._service.name, key) not in layer.estimated:
            layer.estimated.add((self._service.name, key))
            layer.ledger.charge(self.role, self._priced(request, stand_in, 0))
        return stand_in, 0

    def _priced(self, request: Request, result: Result, seconds: float) -> Usage:
        usage = self.usage(request, result)
        usage.seconds, usage.usd = seconds, self._price.of(usage)
        return usage
