"""Finding the code that a `_target_` names, and telling one version of it from another."""

import ast
import inspect
import sys
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from paraguard.calls.cache import digest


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
    return getattr(code, "__module__", "").startswith("paraguard.")


def fingerprint(code: Any) -> str:
    """Changes whenever the code, or the state that a live object carries, does."""
    if isinstance(code, partial):
        return digest((fingerprint(code.func), repr((code.args, code.keywords))))[:12]
    if inspect.ismethod(code):
        return digest((code.__name__, fingerprint(code.__self__)))[:12]
    if inspect.isfunction(code):
        held = [cell.cell_contents for cell in code.__closure__ or ()]
        return digest((_source_fingerprint(code), code.__code__.co_firstlineno, repr(held)))[:12]
    if hasattr(code, "__qualname__"):  # a class, or a function that is not written in Python
        return _source_fingerprint(code)
    return digest((fingerprint(type(code)), repr(getattr(code, "__dict__", code))))[:12]


@cache  # by object: a file edited after its import is not the code that runs
def _source_fingerprint(code: Any) -> str:
    module = inspect.getmodule(code)
    file = getattr(module, "__file__", None)
    if module is None or file is None or not Path(file).is_file():
        return uuid4().hex[:12]  # typed into a notebook: never taken for any other version
    path = Path(file)
    if module.__package__ and not is_packaged(code):
        files = sorted(path.parents[module.__package__.count(".")].rglob("*.py"))
    else:
        files = _with_local_imports(path)
    return digest([code.__qualname__, *(file.read_bytes() for file in files)])[:12]


def _with_local_imports(file: Path) -> list[Path]:
    """A lone file, and the files beside it that it imports, directly or not."""
    files = [file]
    for current in files:
        for node in ast.walk(ast.parse(current.read_bytes())):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in (module.partition(".")[0] for module in modules):
                beside = [*file.parent.glob(f"{top}.py"), *sorted(file.parent.glob(f"{top}/**/*.py"))]
                files += [path for path in beside if path not in files]
    return files
