"""One backend's traffic: twins are merged, and calls are queued, batched, sent and tried again."""

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from paraguard.backends import Backend
from paraguard.calls.cache import Cache
from paraguard.calls.call import Call, CallQueue
from paraguard.calls.health import MANY_CALLS, Health
from paraguard.calls.limiter import Limiter
from paraguard.errors import AnswerLost, CallFailed, ParaguardError, RateLimited, Transient
from paraguard.text.digest import digest

if TYPE_CHECKING:
    from paraguard.calls.channel import Channel
    from paraguard.calls.layer import CallLayer

GATHER_BATCH_FOR = 0.005  # seconds
WATCH_EVERY = 1.0
PROBES = (0.5, 0.6, 0.7, 0.8)  # how far into a silence one more call goes, in case only the others hang
BYTES_PER_TOKEN = 8  # of room for an answer in the cache: twice the usual
MOST_ROOM = 2**16  # bytes for one answer


@dataclass(eq=False, slots=True)
class _Request:
    calls: list[Call]
    sent_at: float
    load: int
    at_most_usd: float
    room: int  # claimed in the cache
    holds_a_place: bool = True


class Service:
    def __init__(self, layer: "CallLayer", backend: Backend, identity: Mapping[str, Any]) -> None:
        self.layer = layer
        self.backend = backend
        self.name = digest(identity)
        self.cache = Cache(layer.cache_dir, identity) if layer.cache_dir else None
        ceiling = min(filter(None, (backend.concurrency, layer.concurrency)), default=None)
        self._limiter = Limiter(ceiling, backend.timeout, self.send_more)
        self._health = Health(layer.retries, layer.backoff)
        self._calls: dict[str, Call] = {}  # all that have no answer yet
        self._failed: dict[str, str] = {}  # asked once in a job; the next run asks again
        self._queue = CallQueue(backend.batch_characters)
        self._in_flight: dict[_Request, asyncio.Task[None]] = {}  # oldest first
        self._room = 0
        self._gathering_until = self._resting_until = 0.0
        self._silence = 0.0  # counted in ticks, so that time in which this process stood still is left out
        self._watch: asyncio.TimerHandle | None = None

    def ask(self, channel: "Channel[Any, Any]", key: str, request: Any, since: float) -> asyncio.Future[Any]:
        """The result and its seconds. Cancelling withdraws a call only until it has been sent."""
        if key in self._failed:
            raise CallFailed(self._failed[key])
        answer = asyncio.get_running_loop().create_future()
        if call := self._calls.get(key):
            call.callers.append(answer)
        else:
            call = self._calls[key] = Call(channel, key, request, self.backend.batch_size, callers=[answer])
            self._enqueue([call], since)
        return answer

    def send_more(self) -> None:
        if not self._queue or not self._limiter.has_room:
            return
        if self.backend.batch_size == 1:
            self._send_queued()
        elif (loop := asyncio.get_running_loop()).time() >= self._gathering_until:
            self._gathering_until = loop.time() + GATHER_BATCH_FOR
            loop.call_later(GATHER_BATCH_FOR, self._send_queued)

    def give_up(self, reason: Exception, *, in_flight_too: bool) -> None:
        self._queue = CallQueue(self.backend.batch_characters)
        sent = {call for request in self._in_flight for call in request.calls}
        self._end([call for call in self._calls.values() if in_flight_too or call not in sent], reason)
        for task in self._in_flight.values() if in_flight_too else ():
            task.cancel()

    async def land(self) -> None:
        """Waits for the requests in flight, whose answers are then stored."""
        if self._in_flight:
            await asyncio.wait(self._in_flight.values())

    async def close(self) -> None:
        if self._watch:
            self._watch.cancel()
        try:
            await self.backend.close()
        finally:
            if self.cache:
                self.cache.close()

    def _enqueue(self, calls: Iterable[Call], since: float | None = None) -> None:
        calls = [call for call in calls if self._calls.get(call.key) is call]
        if self.layer.stopped:
            self._end(calls, self.layer.stopped)
            return
        for call in calls:  # a second try goes to the back, where it holds up nobody
            self._queue.put(call, time.monotonic() if since is None else since)
        self.send_more()

    def _send_queued(self) -> None:
        loop = asyncio.get_running_loop()
        self._gathering_until = 0
        while self._queue and self._limiter.has_room and loop.time() >= self._resting_until:
            if not (calls := [call for call in self._queue.take() if self._is_still_needed(call)]):
                continue
            try:
                request = self._reserve(calls, loop.time())
            except ParaguardError as error:
                self._end(calls, error)
                self.layer.stop(error, self)
                return
            if request is None:
                for call in calls:
                    self._queue.put(call, 0)
                return
            if self.backend.timeout and not self._watch:
                self._watch = loop.call_later(WATCH_EVERY, self._watch_for_silence, self.backend.timeout)
            self._limiter.in_flight += 1
            task = self._in_flight[request] = loop.create_task(self._send(request))
            task.add_done_callback(partial(self._release, request))

    def _is_still_needed(self, call: Call) -> bool:
        if all(caller.done() for caller in call.callers):
            del self._calls[call.key]
        elif stored := call.channel.stored(call.key):  # by another process, while this one waited
            self._end([call], stored)
        return call.key in self._calls

    def _reserve(self, calls: list[Call], now: float) -> _Request | None:
        """Space in the cache and money, before anything is paid for. None while the money is held."""
        ledger, room, at_most_usd = self.layer.ledger, 0, 0.0
        if self.cache:
            sizes = (call.channel.usage(call.request, None) for call in calls)
            room = sum(
                min(MOST_ROOM, BYTES_PER_TOKEN * (32 + (s.output_tokens or s.characters))) for s in sizes
            )
            self.cache.claim(self._room + room)
        if ledger.budget_usd is not None:
            at_most_usd = sum(call.channel.at_most_usd(call.request) for call in calls)
        if not ledger.hold(at_most_usd):
            return None
        self._room += room
        return _Request(calls, now, self._limiter.in_flight + 1, at_most_usd, room)

    async def _send(self, request: _Request) -> None:
        calls, channel, loop = request.calls, request.calls[0].channel, asyncio.get_running_loop()
        try:
            try:
                results = await channel.send([call.request for call in calls])
            finally:
                self._free_place(request)
            if len(results) != len(calls):
                raise AnswerLost(f"the {channel.role} gave {len(results)} answers to {len(calls)} requests")
            self._answered(request, results, loop.time())
        except RateLimited as error:
            self._refused(request, error, loop.time())
        except Transient as error:
            self._stumbled(request, error, loop.time())
        except Exception as error:
            self._silence = 0
            if isinstance(error, ParaguardError) and not self.layer.serving:
                self._end(calls, error)
                self.layer.stop(error, self)
            elif len(calls) > 1:
                self._enqueue(_halved(calls))
            else:
                self._lose(calls[0], error)

    def _free_place(self, request: _Request) -> None:
        self._limiter.in_flight -= request.holds_a_place
        request.holds_a_place = False

    def _release(self, request: _Request, _: object) -> None:
        self._free_place(request)
        del self._in_flight[request]
        self._room -= request.room
        self.layer.ledger.release(request.at_most_usd)
        for service in self.layer.services if request.at_most_usd else [self]:
            service.send_more()

    def _answered(self, request: _Request, results: Sequence[Any], now: float) -> None:
        seconds = round(now - request.sent_at, 4)
        self._silence = 0
        self._health.answered(seconds)
        self._limiter.answered(request.load, seconds, others_wait=bool(self._queue))
        for call, result in zip(request.calls, results, strict=True):
            call.channel.charge(call.request, result, seconds)
        for call, result in zip(request.calls, results, strict=True):
            call.channel.store(call.key, result, seconds)
            self._end([call], (result, seconds))

    def _refused(self, request: _Request, error: RateLimited, now: float) -> None:
        self._silence = 0
        if self._health.refused(now, error):
            wait = f"asks for {error.retry_after:.0f} seconds more" if error.retry_after else "has not lifted"
            self._health.forgive()
            self._end(request.calls, reason := CallFailed(f"{error}, and its rate limit {wait}"))
            self.layer.stop(reason, self)
            return
        self._limiter.refused(now - request.sent_at, error.retry_after)
        asyncio.get_running_loop().call_later(error.retry_after or 0, self._enqueue, request.calls)

    def _stumbled(self, request: _Request, error: Transient, now: float) -> None:
        calls, loop, health = request.calls, asyncio.get_running_loop(), self._health
        if isinstance(error, AnswerLost):
            self.layer.ledger.doubtful_usd += request.at_most_usd
        if now - request.sent_at < (self.backend.timeout or 0):
            self._silence = 0
        # An older request that has not failed may yet be answered.
        is_down = health.failed(now, is_first_try=not calls[0].failures) and not self.layer.serving
        if is_down and request is next(iter(self._in_flight)):
            self._go_down(f"{error}, on every call")
            return
        if health.is_failing and now >= self._resting_until:
            self._resting_until = now + health.backoff / 10
            loop.call_at(self._resting_until + 0.001, self.send_more)
        if len(calls) > 1:
            loop.call_later(health.wait(1, error.retry_after), self._enqueue, _halved(calls))
            return
        [call] = calls
        call.failures += 1
        call.batch_size = 1
        if call.failures > health.retries:
            self._lose(call, CallFailed(f"{error}, on each of {call.failures} tries"))
        else:
            loop.call_later(health.wait(call.failures, error.retry_after), self._enqueue, calls)

    def _watch_for_silence(self, timeout: float) -> None:
        """A server that hangs would otherwise hold each call for all its time-outs."""
        loop, self._watch = asyncio.get_running_loop(), None
        if not self._in_flight:
            return
        patience = self._health.silence_patience(timeout)
        # A few calls that hang are no evidence, so those that join them get their full time.
        is_telling = len(self._calls) >= MANY_CALLS or self._health.slowest is None or self.layer.stopped
        silence = self._silence = self._silence + WATCH_EVERY if is_telling else 0
        if silence >= patience:
            role = next(iter(self._in_flight)).calls[0].channel.role
            self._go_down(
                f"the {role} answered nothing for {silence:.0f} seconds; if it is slow, raise its `timeout`"
            )
        elif not self._limiter.has_room and any(
            0 <= silence - share * patience < WATCH_EVERY for share in PROBES
        ):
            for request in [request for request in self._in_flight if request.holds_a_place][:1]:
                self._free_place(request)
            self.send_more()
        self._watch = self._watch or loop.call_later(WATCH_EVERY, self._watch_for_silence, timeout)

    def _go_down(self, detail: str) -> None:
        self._silence = 0
        self._health.forgive()
        self.give_up(reason := CallFailed(detail), in_flight_too=True)
        self.layer.stop(reason, self)

    def _lose(self, call: Call, error: Exception) -> None:
        if self.cache and isinstance(error, CallFailed):
            self._failed[call.key] = str(error)
        self._end([call], error)

    def _end(self, calls: Iterable[Call], outcome: Exception | tuple[Any, float]) -> None:
        for call in calls:
            if self._calls.get(call.key) is call:
                del self._calls[call.key]
            for caller in call.callers:
                if caller.done():
                    continue
                if isinstance(outcome, Exception):
                    caller.set_exception(outcome)
                else:
                    caller.set_result(outcome)


def _halved(calls: list[Call]) -> list[Call]:
    for call in calls:
        call.batch_size = (len(calls) + 1) // 2
    return calls
