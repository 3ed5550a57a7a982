"""The source behind a module: byte for byte, or as what it says."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from string import Template
from types import ModuleType
from typing import Any

from paraguard.config.code import is_users_own
from paraguard.text.digest import digest

_DECIDES_RESULTS = re.compile(r"paraguard\.(defenses|judges|rewriting|text|explain|data\.answers)\b")
DEEPEST_DATA = 6


def exact(module: ModuleType) -> list[bytes]:
    return [file.read_bytes() for file in files_of(module)]


def meaning(module: ModuleType) -> list[Any]:
    """Its code and that of the engine which it uses, without comments; and a plug-in's data."""
    if module.__name__.startswith("paraguard."):
        files, loaded = [Path(str(module.__file__))], []
    elif not is_users_own(module.__file__):
        return [*exact(module), _data_at_first(module, id(module.__spec__))]
    else:
        files = files_of(module)
        by_file = {vars(m).get("__file__"): m for m in list(sys.modules.values()) if type(m) is ModuleType}
        loaded = [by_file[str(file)] for file in files if str(file) in by_file]
    said = []
    packages = dict.fromkeys(files, module.__package__ or "")
    for file in files:
        code, imported = _parsed(file.read_bytes())
        said.append(code)
        for path, package in _engine_files(imported, packages[file]):
            if path not in packages:
                packages[path] = package
                files.append(path)
    return [said, [_data_at_first(own, id(own.__spec__)) for own in loaded]]


def data_in(value: Any, depth: int = 0) -> Any:
    """The texts and numbers that a value holds. What has no stable form, such as a client, is left out."""
    if isinstance(value, str | bytes | int | float):
        return ascii(value)
    if isinstance(value, re.Pattern | Template):
        return ascii(value.template if isinstance(value, Template) else value.pattern)
    if depth > DEEPEST_DATA:
        return None
    if isinstance(value, dict):
        value = [pair for pair in value.items() if not str(pair[0]).startswith(("__", "_abc_"))]
    if isinstance(value, list | tuple | set | frozenset):
        items = [data_in(item, depth + 1) for item in value]
        return sorted(items, key=str) if isinstance(value, set | frozenset) else items
    home = (value if isinstance(value, type) else type(value)).__module__
    if home.partition(".")[0] != "paraguard" and is_users_own(
        getattr(sys.modules.get(home), "__file__", None)
    ):
        return data_in(dict(getattr(value, "__dict__", {})), depth + 1)
    return None


@cache
def _data_at_first(module: ModuleType, _loading: int) -> str:
    """Before any case has run, since a plug-in may keep a count or a cache of its own."""
    return digest(data_in(vars(module)))


def files_of(module: ModuleType) -> list[Path]:
    """A plug-in's whole package; or a lone file, and the files beside it that it imports, directly or not."""
    file = Path(str(module.__file__))
    if module.__package__ and not module.__name__.startswith("paraguard."):
        return sorted(file.parents[module.__package__.count(".")].rglob("*.py"))
    files = [file]
    for current in files:
        for name, _ in _parsed(current.read_bytes())[1]:
            if top := name.lstrip(".").partition(".")[0]:
                beside = [*file.parent.glob(f"{top}.py"), *sorted(file.parent.glob(f"{top}/**/*.py"))]
                files += [path for path in beside if path not in files]
    return files


Imports = list[tuple[str, list[str]]]  # each module, and the names taken from it


@cache
def _parsed(source: bytes) -> tuple[str, Imports]:
    """A hash of the code, and its imports."""
    tree, imports = ast.parse(source), Imports()
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [(alias.name, []) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports.append(("." * node.level + (node.module or ""), [alias.name for alias in node.names]))
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            has_docstring = ast.get_docstring(node, clean=False) is not None and b"__doc__" not in source
            node.body = node.body[has_docstring:]
    return digest(ast.unparse(tree)), imports


def _statements(tree: ast.AST) -> list[ast.AST]:
    """In the order of `ast.walk`, which spends most of its time on expressions."""
    nodes = [tree]
    for node in nodes:
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return nodes


def _engine_files(imports: Imports, package: str) -> Iterator[tuple[Path, str]]:
    for written, names in imports:
        name = resolve_name(written, package) if package.startswith("paraguard") else written
        if _DECIDES_RESULTS.match(name) and (spec := find_spec(name)):
            inner = [find_spec(f"{name}.{each}") for each in names if spec.submodule_search_locations]
            yield from ((Path(s.origin), s.parent or "") for s in (spec, *inner) if s and s.origin)
