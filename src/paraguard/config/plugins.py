"""Putting plug-ins, from entry points and from files, among the choices."""

import inspect
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.config_store import ConfigStore

from paraguard.config import choices
from paraguard.config.code import load_file, locate
from paraguard.config.schema import Spec
from paraguard.config.wiring import SUPPLIED
from paraguard.errors import ParaguardError
from paraguard.register import GROUP_ATTRIBUTE

PLUGIN_GROUPS = ("attack", "defense", "judge", "translator")
PROVIDER = "paraguard plug-in"


class Plugin(NamedTuple):
    group: str
    name: str
    target: str
    source: str


def register(files: Sequence[str | Path] = (), command: str = "glob(") -> list[str]:
    """Returns a warning for each file that cannot be used.

    Only plug-ins that `command` mentions are imported, so a slow or broken one costs other runs nothing.
    """
    plugins, warnings = list(_installed()), []
    for file in files:
        try:
            plugins += _in_file(Path(file))
        except ParaguardError as error:
            warnings.append(str(error))
    store = ConfigStore.instance()
    for group in PLUGIN_GROUPS:  # a notebook registers again for each run
        for name, entry in list(store.repo.get(group, {}).items()):
            if entry.provider == PROVIDER:
                del store.repo[group][name]
    for plugin in plugins:
        sources = {other.target: other.source for other in plugins if other[:2] == plugin[:2]}
        rivals = [
            *sources.values(),
            *(["paraguard"] if plugin.name in choices.packaged(plugin.group) else []),
        ]
        spec: Spec = {"name": plugin.name, "_target_": plugin.target, "_source_": plugin.source}
        if len(rivals) > 1:
            spec["_fault_"] = f"{' and '.join(rivals)} each define it. Rename one, or remove it."
        elif "glob(" in command or "experiment=" in command or plugin.name in re.findall(r"[\w-]+", command):
            spec |= _inspected(plugin)
        store.store(plugin.name, spec, plugin.group, provider=PROVIDER)
    return warnings


def check_usable(group: str, name: str) -> None:
    if fault := choices.stored(group).get(name, {}).get("_fault_"):
        raise ParaguardError(f"{group}={name} cannot be used: {fault}")


def _installed() -> Iterator[Plugin]:
    found = entry_points()
    for group in PLUGIN_GROUPS:
        for entry in found.select(group=f"paraguard.{group}s"):
            yield Plugin(group, entry.name, entry.value, entry.dist.name if entry.dist else entry.module)


def _in_file(path: Path) -> list[Plugin]:
    if path.suffix != ".py" or not path.is_file():
        raise ParaguardError(f"The plug-in {path} is not a Python file.")
    try:
        module = load_file(path.resolve())
    except (Exception, SystemExit) as error:
        raise ParaguardError(f"The plug-in {path} is broken: {type(error).__name__}: {error}") from None
    plugins = [
        Plugin(vars(value)[GROUP_ATTRIBUTE], name, f"{path.resolve()}:{name}", path.name)
        for name, value in vars(module).items()
        if callable(value) and GROUP_ATTRIBUTE in getattr(value, "__dict__", ())
    ]
    if not plugins:
        raise ParaguardError(f"{path} has no plug-in. Mark a function or class with @register.defense.")
    return plugins


def _inspected(plugin: Plugin) -> Spec:
    """The parameters that Hydra may override, and a line for `paraguard list`."""
    try:
        code = locate(plugin.target)
        parameters = list(inspect.signature(code).parameters.values()) if callable(code) else []
    except (Exception, SystemExit) as error:
        return {"_fault_": _literal(f"{plugin.source} is broken ({type(error).__name__}: {error}).")}
    if not inspect.isclass(code):
        parameters = parameters[{"defense": 1, "judge": 2}.get(plugin.group, 0) :]
    spec: Spec = {"_about_": _literal((code.__doc__ or "").strip().partition("\n")[0])}
    for parameter in parameters:
        if parameter.name in SUPPLIED or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.default is parameter.empty:
            spec[parameter.name] = "???"
        elif _is_plain(parameter.default):
            spec[parameter.name] = parameter.default
    return spec | ({"price": {"characters": None}} if plugin.group == "translator" else {})


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    if isinstance(value, str):
        return "${" not in value and value != "???"
    return value is None or type(value) in (bool, int, float)


def _literal(text: str) -> str:
    return text.replace("${", "$ {")
