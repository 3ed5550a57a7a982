"""One backend's traffic: twins are merged, and calls are queued, batched, sent and tried again."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import Any

from paraguard.backends import Backend
from paraguard.backends.timing import HasPace, reported_seconds
from paraguard.calls.cache import Cache
from paraguard.calls.call import Call, CallQueue, OpenCalls, halved
from paraguard.calls.channel import Channel
from paraguard.calls.clock import UNKNOWN
from paraguard.calls.coordinator import Coordinator
from paraguard.calls.crowding import Crowding
from paraguard.calls.flights import Flight, Flights
from paraguard.calls.health import MANY_CALLS, Health
from paraguard.calls.limiter import START, Limiter
from paraguard.calls.silence import SilenceWatch
from paraguard.errors import (
    AnswerLost,
    CallFailed,
    NotAReply,
    Overloaded,
    ParaguardError,
    RateLimited,
    Transient,
    Unavailable,
)
from paraguard.records import Usage

GATHER_BATCH_FOR = 0.005  # seconds


class _Empty(Transient):
    pass


class Dispatcher:
    def __init__(self, job: Coordinator, name: str, backend: Backend, cache: Cache | None) -> None:
        self._job = job
        self._name = name
        self._backend = backend
        self._is_paced = isinstance(backend, HasPace)  # then the wait for an answer says nothing of its call
        ceiling = min(filter(None, (backend.concurrency, job.concurrency)), default=None)
        # Under a budget, the first bill shows what a call costs before others are risked.
        start = 1 if job.ledger.budget_usd is not None else START
        is_fixed = backend.local and backend.concurrency is not None
        self._limiter = Limiter(ceiling, backend.timeout, self.send_more, None if is_fixed else start)
        self._health = Health(job.retries, job.backoff)
        self._watch = SilenceWatch(self._patience, self._let_one_more_go, self._hangs)
        self._crowding = Crowding()
        self._open = OpenCalls()
        self._failed: dict[str, str] = {}  # asked once in a job; the next run asks again
        self._queue = CallQueue(backend.batch_characters)
        self.flights = Flights(self._limiter, job.ledger, cache, self._landed)
        self._gathering_until = self._resting_until = 0.0

    def ask(self, channel: Channel[Any, Any], key: str, request: Any, since: float) -> asyncio.Future[Any]:
        """The result and its seconds. Cancelling withdraws a call only until it has been sent."""
        if key in self._failed:
            raise CallFailed(self._failed[key])
        answer = asyncio.get_running_loop().create_future()
        if call := self._open.get(key):
            call.callers.append(answer)
        else:
            call = self._open[key] = Call(channel, key, request, self._backend.batch_size, callers=[answer])
            self._enqueue([call], since)
        return answer

    def send_more(self) -> None:
        if not self._queue or not self._limiter.has_room:
            return
        if self._backend.batch_size == 1:
            self._send_queued()
        elif (loop := asyncio.get_running_loop()).time() >= self._gathering_until:
            self._gathering_until = loop.time() + GATHER_BATCH_FOR
            loop.call_later(GATHER_BATCH_FOR, self._send_queued)

    def give_up(self, reason: Exception, *, in_flight_too: bool) -> None:
        self._queue = CallQueue(self._backend.batch_characters)
        sent = {call for flight in self.flights for call in flight.calls}
        self._open.end([call for call in self._open.values() if in_flight_too or call not in sent], reason)
        if in_flight_too:
            self.flights.cancel()

    def _enqueue(self, calls: Iterable[Call], since: float | None = None) -> None:
        calls = [call for call in calls if self._open.get(call.key) is call]
        if self._job.stopped:
            self._open.end(calls, self._job.stopped)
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
                has_left = self.flights.launch(calls, self._send)
            except ParaguardError as error:
                self._stop(calls, error)
                return
            if not has_left:
                for call in calls:
                    self._queue.put(call, 0)
                return
            if self._backend.timeout:
                self._watch.start()

    def _is_still_needed(self, call: Call) -> bool:
        if all(caller.done() for caller in call.callers):
            del self._open[call.key]
        elif stored := call.channel.stored(call.key, call.request):  # by another process, meanwhile
            self._open.end([call], stored)
        return call.key in self._open

    def _landed(self, flight: Flight) -> None:
        (self._job if flight.at_most_usd else self).send_more()
        if not self.flights:
            self._watch.stop()

    async def _send(self, flight: Flight) -> None:
        calls, channel, loop = flight.calls, flight.calls[0].channel, asyncio.get_running_loop()
        try:
            try:
                with reported_seconds() as own:
                    started = loop.time()
                    results = await channel.send([call.request for call in calls])
            except (AnswerLost, NotAReply):
                self._job.ledger.doubtful_usd += flight.at_most_usd
                raise
            finally:
                self.flights.free_place(flight)
                if loop.time() - flight.sent_at < (self._backend.timeout or 0):
                    self._watch.heard()
            if len(results) != len(calls):
                self._job.ledger.doubtful_usd += flight.at_most_usd
                raise Transient(f"the {channel.role} gave {len(results)} answers to {len(calls)} requests")
            waited = UNKNOWN if self._is_paced else loop.time() - started
            self._answered(flight, results, own or [waited] * len(calls), loop.time())
        except RateLimited as error:
            self._slow_down(flight, error, loop.time())
        except Transient as error:
            self._retry(flight, calls, error, loop.time())
        except Exception as error:
            if isinstance(error, ParaguardError) and not self._job.serving:
                self._stop(calls, error)
            elif len(calls) > 1:
                self._enqueue(halved(calls))
            else:
                self._lose(calls[0], error)

    def _answered(self, flight: Flight, results: Sequence[Any], own: Sequence[float], now: float) -> None:
        seconds, channel = round(now - flight.sent_at, 4), flight.calls[0].channel
        answers, empty, usage = [], [], Usage()
        for call, result in zip(flight.calls, results, strict=True):
            usage.add(channel.charge(self._job.ledger, call.request, result))
        served_in = seconds if own[1:] else own[0]
        if usage.calls and self._crowding.has_held_up(flight.sent_at, flight.load, served_in, usage):
            own = [UNKNOWN] * len(own)
        for call, result, took in zip(flight.calls, results, own, strict=True):
            if channel.is_empty(call.request, result):
                empty.append(call)
            else:
                answers.append((call, result, round(took, 3)))
        if answers:
            self._watch.heard()
            self._health.answered(seconds)
            self._limiter.answered(flight.load, seconds, others_wait=bool(self._queue))
        for call, result, took in answers:
            channel.store(call.key, result, took)
            self._open.end([call], (result, took))
        if empty:
            self._retry(flight, empty, _Empty(f"the {channel.role} gave an empty reply"), now)

    def _slow_down(self, flight: Flight, error: RateLimited, now: float) -> None:
        if self._health.refused(now, error):
            wait = f"asks for {error.retry_after:.0f} seconds more" if error.retry_after else "has not let up"
            self._health.clear_failures()
            self._stop(flight.calls, Unavailable(f"{error}, and {wait}"))
            return
        self._limiter.refused(now - flight.sent_at, error.retry_after)
        asyncio.get_running_loop().call_later(error.retry_after or 0, self._enqueue, flight.calls)

    def _retry(self, flight: Flight, calls: list[Call], error: Transient, now: float) -> None:
        loop, health = asyncio.get_running_loop(), self._health
        if isinstance(error, Overloaded):
            load = max(flight.load, self._limiter.in_flight + 1)
            if self._limiter.overloaded(load):
                loop.call_later(health.wait(1, None), self._enqueue, calls)
                return
        # An older request that has not failed may yet be answered.
        is_down = health.failed(now, is_first_try=not calls[0].failures) and not self._job.serving
        if is_down and flight is next(iter(self.flights)):
            self._go_down(f"{error}, on every call")
            return
        if health.is_failing and now >= self._resting_until:
            self._resting_until = now + health.backoff / 10
            loop.call_at(self._resting_until + 0.001, self.send_more)
        if len(calls) > 1:
            loop.call_later(health.wait(1, error.retry_after), self._enqueue, halved(calls))
            return
        [call] = calls
        call.failures += 1
        call.batch_size = 1
        if call.failures > health.retries:
            failure = NotAReply if isinstance(error, _Empty) else Unavailable
            self._lose(call, failure(f"{error}, on each of {call.failures} tries"))
        else:
            loop.call_later(health.wait(call.failures, error.retry_after), self._enqueue, calls)

    def _patience(self) -> float | None:
        # A few calls that hang are no evidence, so those that join them get their full time.
        is_telling = len(self._open) >= MANY_CALLS or self._health.slowest is None or self._job.stopped
        return self._health.silence_patience(self._backend.timeout or 0) if is_telling else None

    def _let_one_more_go(self) -> None:
        if not self._limiter.has_room:
            for flight in [flight for flight in self.flights if flight.holds_a_place][:1]:
                self.flights.free_place(flight)
            self.send_more()

    def _hangs(self, seconds: float) -> None:
        role = next(iter(self.flights)).calls[0].channel.role
        self._go_down(
            f"the {role} answered nothing for {seconds:.0f} seconds; if it is slow, raise its `timeout`"
        )

    def _go_down(self, detail: str) -> None:
        self._watch.heard()
        self._health.clear_failures()
        self.give_up(reason := Unavailable(detail), in_flight_too=True)
        self._job.stop(reason, self._name)

    def _stop(self, calls: list[Call], reason: ParaguardError | CallFailed) -> None:
        self._open.end(calls, reason)
        self._job.stop(reason, self._name)

    def _lose(self, call: Call, error: Exception) -> None:
        if self._job.cache_dir and isinstance(error, CallFailed):
            self._failed[call.key] = str(error)
        self._open.end([call], error)
