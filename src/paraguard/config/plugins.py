"""Putting plug-ins, from entry points and from files, among the choices."""

import inspect
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

from omegaconf import MISSING

from paraguard.calls.model import Sampling
from paraguard.config import choices
from paraguard.config.code import describe_fault, load_file, locate
from paraguard.config.schema import Spec
from paraguard.config.wiring import HELPERS, UNCHANGED, is_called_per_case, settings_of
from paraguard.errors import ParaguardError
from paraguard.register import GROUP_ATTRIBUTE

PLUGIN_GROUPS = ("attack", "defense", "judge", "model", "translator")
OWN_KEYS: dict[str, Spec] = {
    "attack": {"judge": None, "max_tokens": None},
    "model": Sampling().signature() | {"reasoning": "auto", "price": {"input": None, "output": None}},
    "translator": {"price": {"characters": None}},
}


class Plugin(NamedTuple):
    group: str
    name: str
    target: str
    source: str


def add(files: Sequence[Path], command: str | None) -> list[str]:
    """Returns a warning for each file that cannot be used.

    Only plug-ins that `command` mentions are imported, so a slow or broken one costs other runs nothing.
    """
    plugins, warnings = list(_installed()), []
    for file in files:
        try:
            plugins += _in_file(file)
        except ParaguardError as error:
            warnings.append(str(error))
    for plugin in plugins:
        rivals = list({other.target: other.source for other in plugins if other[:2] == plugin[:2]}.values())
        rivals += ["paraguard"] * (plugin.name in choices.packaged(plugin.group))
        spec: Spec = {"name": plugin.name, "_target_": plugin.target, "_source_": plugin.source}
        if len(rivals) > 1:
            spec["_fault_"] = f"{' and '.join(rivals)} each define it. Rename one, or remove it."
        elif command is None or plugin.name in re.findall(r"[\w-]+", command):
            try:
                spec |= _inspected(plugin)
            except ParaguardError as error:
                spec["_fault_"] = choices.never_interpolated(str(error))
        for group in choices.ROLES if plugin.group == "model" else [plugin.group]:
            choices.add(group, plugin.name, spec)
    return warnings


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
        raise ParaguardError(f"The plug-in {path} is broken: {describe_fault(error)}") from None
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
        parameters = settings_of(code, plugin.group)
    except (Exception, SystemExit) as error:
        raise ParaguardError(f"{plugin.source} is broken ({describe_fault(error)}).") from None
    if plugin.group == "translator" and inspect.isfunction(code) and "text" in parameters:
        raise ParaguardError("a translator is a subclass of paraguard.TranslatorBackend.")
    if plugin.group == "model" and not (inspect.isclass(code) or is_called_per_case(code, "model")):
        raise ParaguardError("a model is a function of `messages`, or a subclass of paraguard.ChatBackend.")
    own = OWN_KEYS.get(plugin.group, {})
    if taken := sorted({"name", "note", *own} & set(parameters)):
        raise ParaguardError(f"paraguard uses the key `{taken[0]}` itself. Rename that parameter.")
    about = choices.never_interpolated((code.__doc__ or "").strip().partition("\n")[0])
    return {
        "_about_": about,
        **{key: _shown(p) for key, p in parameters.items() if key not in HELPERS},
        **own,
    }


def _shown(parameter: inspect.Parameter) -> Any:
    if parameter.default is parameter.empty:
        return MISSING
    items = parameter.default if type(parameter.default) in (list, tuple) else [parameter.default]
    return parameter.default if all(map(_is_plain, items)) else UNCHANGED


def _is_plain(value: Any) -> bool:
    if type(value) is str:
        return "${" not in value and value != MISSING
    return value is None or type(value) in (bool, int, float)
