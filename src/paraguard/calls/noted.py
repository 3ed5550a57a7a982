"""What a defense gets from a small model or a public file, outside the cache, noted for the run's recipe.

A run that is reproduced starts with those notes, so it needs neither the model nor the file.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from paraguard.text.digest import digest

Function = TypeVar("Function", bound=Callable[..., Any])

_results: ContextVar[dict[str, Any]] = ContextVar("results")


@contextmanager
def noting(results: dict[str, Any]) -> Iterator[None]:
    token = _results.set(results)
    try:
        yield
    finally:
        _results.reset(token)


def noted(function: Function) -> Function:
    """For a function whose arguments decide its result. Both must be what JSON can hold."""

    @wraps(function)
    def noting_result(*arguments: Any) -> Any:
        results, key = _results.get({}), digest((function.__name__, arguments))[:16]
        if key not in results:
            results[key] = function(*arguments)
        return results[key]

    return cast(Function, noting_result)
