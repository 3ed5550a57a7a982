"""One kind of call to one backend, in one role: its stored form and its price."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Generic, TypeVar

import msgspec

from paraguard.backends import Backend
from paraguard.calls.cache import Cache
from paraguard.calls.clock import UNKNOWN
from paraguard.calls.ledger import Ledger, Price
from paraguard.records import Usage

Asked = TypeVar("Asked")
Result = TypeVar("Result")


class _Timed(msgspec.Struct):
    """Earlier releases stored a bare number in its place, which included the call's wait in queues."""

    seconds: float | None  # JSON has null for UNKNOWN


class Channel(ABC, Generic[Asked, Result]):
    result_type: Any

    def __init__(self, backend: Backend, role: str, price: Price, cache: Cache | None) -> None:
        self.backend = backend
        self.role = role
        self.cache = cache
        self._price = price
        self._decoder = msgspec.json.Decoder(tuple[self.result_type, _Timed | float])  # type: ignore[name-defined]
        self._surcharge_usd = 0.0  # the most that a call was billed beyond what its request could explain

    @abstractmethod
    async def send(self, requests: Sequence[Asked]) -> Sequence[Result]: ...

    @abstractmethod
    def usage(self, request: Asked, result: Result | None) -> Usage:
        """What the call used or, with no result yet, the most that its request can."""

    def is_metered(self, result: Result) -> bool:
        """False where `usage` can only estimate."""
        return True

    def is_empty(self, request: Asked, result: Result) -> bool:
        """Such a result is asked for again, and never stored."""
        return False

    def is_current(self, result: Result) -> bool:
        """False for a stored result that no longer stands."""
        return True

    def stand_in(self, request: Asked) -> Result | None:
        """What a dry run takes the answer to be. With None, the call is made."""
        return None

    def essence(self, request: Asked, result: Result) -> tuple[Any, Any]:
        """What was asked and answered, less seeds and counts. Runs are compared by it: never change it."""
        return request, result

    def batch_group(self, request: Asked) -> Hashable:
        return None

    def decoded(self, stored: bytes) -> tuple[Result, float] | None:
        try:
            result, time = self._decoder.decode(stored)
        except msgspec.DecodeError:  # a plug-in's answer of the wrong type
            return None
        seconds = time.seconds if isinstance(time, _Timed) else None
        return result, UNKNOWN if seconds is None else seconds

    def stored(self, key: str, request: Asked) -> tuple[Result, float] | None:
        for answer in map(self.decoded, self.cache.answers(key) if self.cache else ()):
            if answer and self.is_current(answer[0]) and not self.is_empty(request, answer[0]):
                return answer
        return None

    def store(self, key: str, result: Result, seconds: float) -> None:
        if self.cache:
            self.cache.put(key, msgspec.json.encode((result, _Timed(seconds))))

    def priced(self, request: Asked, result: Result) -> Usage:
        usage = self.usage(request, result)
        usage.usd = self._price.of(usage)
        return usage

    def at_most_usd(self, request: Asked) -> float:
        return (self._price.of(self.usage(request, None)) or 0) + self._surcharge_usd

    def charge(self, ledger: Ledger, request: Asked, result: Result) -> Usage:
        usage = self.priced(request, result)
        ledger.charge(self.role, usage)
        if ledger.budget_usd is not None:
            self.learn_from(request, usage)
        if not self.is_metered(result):
            ledger.doubtful_usd += max(0, self.at_most_usd(request) - (usage.usd or 0))
        return usage

    def learn_from(self, request: Asked, billed: Usage) -> None:
        """A server may bill for a prompt of its own, or for reasoning beyond the token limit."""
        most = self.usage(request, None)
        beyond = Usage(
            input_tokens=billed.input_tokens * (billed.input_tokens > most.input_tokens),
            output_tokens=max(0, billed.output_tokens - most.output_tokens),
        )
        self._surcharge_usd = max(self._surcharge_usd, self._price.of(beyond) or 0)
