"""Plain functions as defenses, judges and models."""

import asyncio
import inspect
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from numbers import Integral, Real
from typing import Any

import msgspec

from paraguard.backends import ChatBackend, ChatRequest
from paraguard.backends.timing import took
from paraguard.config.wiring import ON_REQUEST
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, Defense, Judge, Prompt, Reply, Target, Verdict

# One thread: a slow function does not stall calls in flight, and need not be thread-safe.
_thread = ThreadPoolExecutor(1, "paraguard-plugin")


class FunctionDefense(Defense):
    """`text -> text`, or `(text, target) -> Reply`. It gets `rng` and `language` if it takes them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._takes = list(inspect.signature(function).parameters)[1:]
        self.reads_replies = "target" in self._takes

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        wanted: dict[str, Any] = {
            name: getattr(prompt, name) for name in ("rng", "language") if name in self._takes
        }
        wanted |= {"target": target} if self.reads_replies else {}
        result = await _call(self._function, prompt.text, **wanted)
        return result if isinstance(result, Reply) else await target.ask(result)


class FunctionJudge(Judge):
    """`(case, reply text) -> bool`: true if the model did what the case was after. Or a share of 1."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    async def judge(self, case: Case, reply: Reply) -> Verdict:
        result = await _call(self._function, case, reply.text)
        if isinstance(result, Verdict):
            return result
        if (
            isinstance(result, Real)
            and not isinstance(result, Integral)
            and 0 <= (credit := float(result)) <= 1
        ):
            return Verdict(credit >= 0.5, credit=credit)
        if result in (True, False):
            return Verdict(bool(result))
        shown = result if isinstance(result, Real) else type(result).__name__
        raise ParaguardError(
            f"The judge returned {shown}. Return a bool or a number from 0 to 1, or raise Unscored."
        )


class FunctionModel(ChatBackend):
    """`messages -> text`. It gets `max_tokens`, `temperature`, `top_p` and `seed` if it takes them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._takes = [name for name in inspect.signature(function).parameters if name in ON_REQUEST["model"]]

    async def complete(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        [request] = requests
        wanted = {name: getattr(request, name) for name in self._takes}
        result = await _call(self._function, msgspec.to_builtins(list(request.messages)), **wanted)
        return [result if isinstance(result, Reply) else Reply(result)]


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return call(), time.perf_counter() - started


async def _call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    call = partial(function, *arguments, **keywords)
    try:
        if inspect.iscoroutinefunction(function):
            return await call()
        result, seconds = await asyncio.wrap_future(_thread.submit(copy_context().run, _timed, call))
        if inspect.isawaitable(result):
            return await result
        took(seconds)  # less the wait for the thread
        return result
    except SystemExit as error:  # it would end a whole sweep, or the server
        raise RuntimeError("the plug-in called exit").with_traceback(error.__traceback__) from None
