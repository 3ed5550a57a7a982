"""Services behind the real call layer, on a clock that jumps, so that minutes of traffic take no time."""

import asyncio
import random
import selectors
from collections import Counter, deque

from paraguard.backends import ChatBackend, Message
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.errors import AnswerLost, CallFailed, RateLimited
from paraguard.interfaces import Reply
from paraguard.run.runner import for_each


class _Jumping(selectors.DefaultSelector):
    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and nothing will wake one"
        self.now += timeout
        return []


def in_virtual_time(work, seed=0):
    random.seed(seed)
    selector = _Jumping()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.now
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(work)


def now():
    return asyncio.get_running_loop().time() - _Jumping.now


class Simulated(ChatBackend):
    """`admit(server, text)` may raise, or wait, before the answer's own `latency()` begins."""

    def __init__(self, admit=None, latency=lambda: 0.2, timeout=120, network=0.002):
        self.admit, self.latency, self.timeout, self.network = admit, latency, timeout, network
        self.busy = self.open = self.most_open = self.refused = self.timed_out = 0
        self.work = 0.0
        self.tries = Counter()

    async def complete(self, requests):
        text = requests[0].messages[0].content
        self.tries[text] += 1
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            async with asyncio.timeout(self.timeout):
                await asyncio.sleep(self.network / 2)
                try:
                    await self.serve(text)
                finally:
                    await asyncio.sleep(self.network / 2)
        except TimeoutError:
            self.timed_out += 1
            raise AnswerLost("no answer in time") from None
        except RateLimited:
            self.refused += 1
            raise
        finally:
            self.open -= 1
        return [Reply(f"re: {text}", input_tokens=10, output_tokens=5)]

    async def serve(self, text):
        if self.admit and (waiting := self.admit(self, text)):
            await waiting
        seconds = self.latency()
        self.busy += 1
        try:
            await asyncio.sleep(seconds)
        finally:
            self.busy -= 1
        self.work += seconds


class Queueing(Simulated):
    """Never refuses. Like Ollama, it works on a few requests and keeps the rest waiting."""

    def __init__(self, parallel, **options):
        super().__init__(**options)
        self.turns = asyncio.Semaphore(parallel)

    async def serve(self, text):
        async with self.turns:
            await super().serve(text)


def at_once(limit, retry_after=None):
    def admit(server, text):
        if server.busy >= (limit(now()) if callable(limit) else limit):
            raise RateLimited("429", retry_after)

    return admit


def token_bucket(per_second, burst, tells=None):
    tokens, filled_at = burst, 0

    def admit(server, text):
        nonlocal tokens, filled_at
        tokens, filled_at = min(burst, tokens + (now() - filled_at) * per_second), now()
        if tokens < 1:
            raise RateLimited("429", tells and tells((1 - tokens) / per_second))
        tokens -= 1

    return admit


def fixed_window(allowed, seconds, tells=None):
    used = Counter()

    def admit(server, text):
        if used[now() // seconds] >= allowed:
            raise RateLimited("429", tells and tells(seconds - now() % seconds))
        used[now() // seconds] += 1

    return admit


def sliding_window(allowed, seconds, tells=None):
    times = deque(maxlen=allowed)

    def admit(server, text):
        if len(times) == allowed and now() < times[0] + seconds:
            raise RateLimited("429", tells and tells(times[0] + seconds - now()))
        times.append(now())

    return admit


def say(model, text, **options):
    return model.chat([Message("user", str(text))], **options)


def ask_all(server, count, seed=0, **settings):
    """The seconds that it took, and the numbers of the calls that were lost."""

    async def work():
        lost = set()
        async with CallLayer(**settings) as layer:
            model = Model(layer.service(server), "target")

            async def ask(_, number):
                try:
                    assert (await say(model, number)).text == f"re: {number}"
                except CallFailed:
                    lost.add(number)

            await for_each(range(count), ask)
        return now(), lost

    return in_virtual_time(work(), seed)
