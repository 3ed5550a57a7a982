"""One backend behind its cache. A call is answered from there, made up by a dry run, or sent."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from zlib import crc32

from msgspec.json import decode, encode

from paraguard.backends import Backend
from paraguard.backends.timing import HasPace, Pace
from paraguard.calls.cache import Cache
from paraguard.calls.channel import Asked, Channel, Result
from paraguard.calls.clock import UNKNOWN
from paraguard.calls.coordinator import Coordinator
from paraguard.calls.dispatch import Dispatcher
from paraguard.calls.scope import current_scope
from paraguard.calls.served import ServedModel
from paraguard.errors import CallFailed, ParaguardError
from paraguard.records import Usage
from paraguard.records.formats import FAILED_CALL
from paraguard.text.digest import digest

PACE = digest("the pace of a call that runs alone")


def key_of(request: object, attempt: int = 0) -> str:
    return digest((type(request).__name__, request, attempt))


class Service:
    def __init__(self, job: Coordinator, backend: Backend, identity: Mapping[str, Any]) -> None:
        self.backend = backend
        self.identity = identity
        self.cache = Cache(job.cache_dir, identity) if job.cache_dir else None
        self.served = ServedModel(self.cache)
        self._job = job
        self._name = digest(identity)
        self.dispatcher = Dispatcher(job, self._name, backend, self.cache)
        self._pace: Pace | None = None

    async def measure_pace(self) -> None:
        """Once for a cache, so that all its answers are timed alike."""
        if stored := self.cache and self.cache.get(PACE):
            self._pace = decode(stored, type=Pace)
        elif isinstance(self.backend, HasPace):
            with suppress(ParaguardError, CallFailed):  # the cache may answer all; if not, a call says why
                self._pace = await self.backend.pace()
                if self.cache:
                    self.cache.put(PACE, encode(self._pace))

    async def call(self, channel: Channel[Asked, Result], request: Asked, attempt: int = 0) -> Result:
        return (await self.timed_call(channel, request, attempt))[0]

    async def timed_call(
        self, channel: Channel[Asked, Result], request: Asked, attempt: int = 0
    ) -> tuple[Result, float]:
        """With the seconds that the call takes by itself."""
        key, scope = key_of(request, attempt), current_scope()
        start = scope.clock.now
        answer = channel.stored(key, request) or self._estimated(channel, key, request, attempt)
        if answer is None and channel.cache:
            self._job.require_keys()
        result: Result
        try:
            result, seconds = answer or await self.dispatcher.ask(channel, key, request, scope.since)
        except CallFailed:
            if scope.trace is not None:
                scope.trace.append(FAILED_CALL)
            raise
        usage = channel.priced(request, result)
        seconds = self._pace.of(usage) if self._pace else seconds
        if usage.calls:  # a list of languages is asked for once, not for each prompt
            usage.seconds = 0 if seconds == UNKNOWN else seconds
            scope.clock.advance(start, seconds)
        if self._job.ledger.budget_usd is not None:  # a job that resumes knows the bills of the last
            channel.learn_from(request, usage)
        scope.usage.setdefault(channel.role, Usage()).add(usage)
        if scope.trace is not None:
            asked, answered = channel.essence(request, result)
            scope.trace.append((crc32(encode((channel.role, asked))), crc32(encode(answered))))
        return result, seconds

    async def close(self) -> None:
        try:
            await self.backend.close()
        finally:
            if self.cache:
                self.cache.close()

    def _estimated(
        self, channel: Channel[Asked, Result], key: str, request: Asked, attempt: int
    ) -> tuple[Result, float] | None:
        estimated = self._job.estimated
        if estimated is None or (stand_in := channel.stand_in(request)) is None:
            return None
        if not attempt and (self._name, key) not in estimated:
            estimated.add((self._name, key))
            self._job.ledger.charge(channel.role, channel.priced(request, stand_in))
        return stand_in, 0
