"""Which parameters of a choice's code are filled by name, and how the others get their settings."""

import inspect
from contextlib import suppress
from inspect import Parameter
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from paraguard.config.code import is_packaged
from paraguard.config.schema import checked

HELPERS = ("translator", "rewriter", "grader", "scorer", "guard")  # the top-level choice of that name
# What a plug-in that is a function takes first, and what it may ask for by name, in each call.
PER_CALL = {"defense": ("text",), "judge": ("case", "reply"), "model": ("messages",)}
ON_REQUEST = {
    "defense": ("rng", "language", "target"),
    "model": ("max_tokens", "temperature", "top_p", "seed"),
}
UNCHANGED = "<default>"  # in a config, for a default that YAML cannot hold


def names_a_judge(parameter: str) -> bool:
    return parameter == "voter" or parameter.endswith("_judge")


def is_called_per_case(code: Any, group: str) -> bool:
    if group not in PER_CALL or inspect.isclass(code):
        return False
    return group != "model" or list(inspect.signature(code).parameters)[:1] == ["messages"]


def settings_of(code: Any, group: str) -> dict[str, Parameter]:
    """The parameters that are filled once, when the choice is built."""
    parameters = list(inspect.signature(code).parameters.values()) if callable(code) else []
    if is_called_per_case(code, group):
        later = ON_REQUEST.get(group, ())
        parameters = [p for p in parameters[len(PER_CALL[group]) :] if p.name not in later]
    return {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def fitted(value: Any, parameter: Parameter, code: Any, key: str) -> Any:
    """A setting, checked against its parameter's annotation. YAML has no tuples, sets or paths."""
    default, hint = parameter.default, _annotation(parameter, code)
    if type(value) is type(default) and value == default:
        return value
    if isinstance(value, list) and type(default) in (tuple, set, frozenset):
        return type(default)(value)
    if value is not None and (isinstance(default, PurePath) or hint in (Path, Path | None)):
        return Path(str(value)).expanduser()
    if type(value) is int and hint in (str, str | None):
        return str(value)
    if _is_plain(hint) and (value is not None or is_packaged(code)):
        checked(value, hint, key)
    return value


def _annotation(parameter: Parameter, code: Any) -> Any:
    """Each on its own, since another may name a type that is imported only for type checkers."""
    hint = parameter.annotation
    with suppress(Exception):
        return eval(hint, vars(inspect.getmodule(code))) if isinstance(hint, str) else hint
    return None


def _is_plain(hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType, Annotated):
        return all(map(_is_plain, parts[:1] if origin is Annotated else parts))
    return origin is Literal or hint in (str, int, float, bool, NoneType)
