"""Which parameters of a choice's code are filled by name, and how the others get their settings."""

import inspect
from inspect import Parameter
from pathlib import Path, PurePath
from typing import Any

from paraguard.config.schema import checked

HELPERS = ("translator", "rewriter", "grader", "scorer")  # the top-level choice of that name
PER_PROMPT = ("rng", "language", "target")  # for a defense that is a function
PER_CALL = {"defense": ("text",), "judge": ("case", "reply")}  # what such a function takes first
UNCHANGED = "<default>"  # in a config, for a default that YAML cannot hold
SCALARS = {"str": str, "int": int, "float": float, "bool": bool}


def names_a_judge(parameter: str) -> bool:
    return parameter == "voter" or parameter.endswith("_judge")


def is_called_per_case(code: Any, group: str) -> bool:
    return group in PER_CALL and not inspect.isclass(code)


def settings_of(code: Any, group: str) -> dict[str, Parameter]:
    """The parameters that are filled once, when the choice is built."""
    parameters = list(inspect.signature(code).parameters.values()) if callable(code) else []
    if is_called_per_case(code, group):
        later = PER_PROMPT if group == "defense" else ()
        parameters = [p for p in parameters[len(PER_CALL[group]) :] if p.name not in later]
    return {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def fitted(value: Any, parameter: Parameter, key: str) -> Any:
    """A setting as a plug-in's parameter expects it. YAML has no tuples, sets or paths."""
    default, hint = parameter.default, parameter.annotation
    kind = SCALARS.get(hint if isinstance(hint, str) else getattr(hint, "__name__", ""))
    if value is None or value is default:
        return value
    if isinstance(value, list) and type(default) in (tuple, set, frozenset):
        return type(default)(value)
    if isinstance(default, PurePath) or hint in (Path, "Path"):
        return Path(str(value)).expanduser()
    if kind is str and type(value) is int:
        return str(value)
    return checked(value, kind, key) if kind and value != default else value
