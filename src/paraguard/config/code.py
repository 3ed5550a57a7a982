"""Finding the code that a `_target_` names, and saying where it fails."""

import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import Any

from paraguard.errors import ParaguardError, Unscored

_NO_PLUGIN = {"paraguard", *sys.stdlib_module_names}


def locate(target: Any) -> Any:
    """`package.module.name`, `package.module:name`, `/a/file.py:name`, or the object itself."""
    if not isinstance(target, str):
        return target
    module, _, name = target.rpartition(":" if ":" in target else ".")
    return attrgetter(name)(load_file(Path(module)) if module.endswith(".py") else import_module(module))


def load_file(path: Path) -> ModuleType:
    return _run_source(path, path.read_bytes())


@cache
def _run_source(path: Path, source: bytes) -> ModuleType:
    # Compiled afresh: Python's bytecode cache misses an edit of equal length within one second.
    module = ModuleType(f"paraguard_plugin_{sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(source, path, "exec"), vars(module))
    return module


def is_packaged(code: Any) -> bool:
    return str(getattr(code, "__module__", "")).startswith("paraguard.")


def is_users_own(file: str | None) -> bool:
    """Not paraguard's, Python's or an installed library's."""
    others = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")), "<")
    return file is not None and not file.startswith(others)


def is_users_code(code: Any) -> bool:
    return not is_packaged(code) and is_users_own(getattr(inspect.getmodule(code), "__file__", None))


def describe_fault(error: BaseException) -> str:
    """In place of a traceback."""
    place = place_of(error)
    return f"{type(error).__name__}{f' in {place}' * bool(place)}: {error}"


def place_of(error: BaseException) -> str:
    """The last line of the plug-in's own, rather than of a library that it called. Empty if there is none."""
    frames = [
        (frame.f_code.co_filename, line, top)
        for frame, line in walk_tb(error.__traceback__)
        if (top := frame.f_globals.get("__name__", "").partition(".")[0]) not in _NO_PLUGIN
    ]
    installed = [frame for frame in frames if frame[2] == frames[0][2]]
    own = [frame for frame in frames if is_users_own(frame[0])] or installed
    return f"{Path(own[-1][0]).name}, line {own[-1][1]}" if own else ""


@contextmanager
def blamed_on(label: str, stage: str) -> Iterator[None]:
    try:
        yield
    except ParaguardError:
        raise
    except Unscored as failure:
        raise ParaguardError(f"{label} cannot be {stage}: {failure}.") from None
    except (Exception, SystemExit) as error:
        raise ParaguardError(f"{label} cannot be {stage}: {describe_fault(error)}") from error
