"""Telling one version of a choice's code from another."""

import inspect
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, cast

from paraguard.config import sources
from paraguard.config.code import is_packaged, is_users_own
from paraguard.text.digest import digest

Reader = Callable[[ModuleType], list[Any]]
_IS_INTERNAL = re.compile(r"__|_abc_")


def fingerprint(code: Any) -> str:
    """Changes with every byte of the code, and with a live object's state. It names a backend's cache."""
    return digest(_described(code, sources.exact))[:12]


def version(code: Any, made: Any = None) -> str:
    """Changes with what the code says, comments aside, and what it read on import or in making `made`."""
    state = None if is_packaged(code) else sources.data_in(getattr(made, "__dict__", None))
    return digest([_described(code, sources.meaning), state])[:12]


def _described(value: Any, read: Reader, outer: tuple[int, ...] = ()) -> Any:
    """In plain types and, where it can be, without memory addresses: they differ in each process."""
    if id(value) in outer:
        return "itself"

    def each(*items: Any) -> list[Any]:
        return [_described(item, read, (*outer, id(value))) for item in items]

    if isinstance(value, list | tuple):
        return each(*value)
    if isinstance(value, dict):
        return each(*value.items())
    if isinstance(value, set | frozenset):
        return sorted(each(*value), key=repr)
    if isinstance(value, partial):
        return each(value.func, value.args, value.keywords)
    if inspect.ismethod(value):
        return each(value.__name__, value.__self__)
    if inspect.iscode(value):
        return each(value.co_code, value.co_consts, value.co_names)
    if inspect.isfunction(value):
        held = inspect.getclosurevars(value).nonlocals, value.__defaults__, value.__kwdefaults__
        if is_packaged(value) or (not _is_scripted(value) and value.__name__ != "<lambda>"):
            line = value.__code__.co_firstlineno if read is sources.exact else None
            return [_of_source(read, value, value.__code__), line, each(held)]
        used = {
            name: _unless_library(value.__globals__.get(name)) for name in sorted(_names_in(value.__code__))
        }
        return each(value.__code__, held, used)
    if inspect.isclass(value) and _is_scripted(value):
        members = {k: v for k, v in vars(value).items() if inspect.isfunction(v) or not _IS_INTERNAL.match(k)}
        return each(value.__qualname__, value.__bases__, members)
    if isinstance(value, property):
        return each(value.fget)
    if hasattr(value, "__wrapped__"):  # a cached function, or a static method
        return each(value.__wrapped__)
    if inspect.isclass(value) or inspect.ismodule(value):
        return _of_source(read, cast(Any, value), id(getattr(value, "__spec__", None)))
    if (not outer or _is_scripted(type(value))) and hasattr(value, "__dict__"):
        return each(type(value), vars(value))
    return repr(value)


def _is_scripted(code: Any) -> bool:
    """In a notebook or a running script, whose variables change while its text does not."""
    return code.__module__ == "__main__" or code.__module__ not in sys.modules


def _unless_library(value: Any) -> Any:
    """A library that a script only uses is known by its name: all its source would take seconds to read."""
    if not (inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value)):
        return value
    module = inspect.getmodule(value)
    is_own = (
        module is None or module.__name__ == "__main__" or is_users_own(getattr(module, "__file__", None))
    )
    return value if is_own or inspect.ismethod(value) else _name(value)


def _name(code: Any) -> str:
    return f"{getattr(code, '__module__', '')}.{getattr(code, '__qualname__', code.__name__)}"


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*map(_names_in, filter(inspect.iscode, code.co_consts)))


@cache
def _of_source(read: Reader, code: Any, _loading: object) -> str:
    """Kept until the code is reloaded: a file edited after its import is not the code that runs."""
    module = inspect.getmodule(code)
    file = getattr(module, "__file__", None)
    if module is None or file is None or not file.endswith(".py") or not Path(file).is_file():
        return _name(code)  # not written in Python
    return digest([getattr(code, "__qualname__", ""), *read(module)])[:12]
