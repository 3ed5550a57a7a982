"""Checks on the options that a user gives a defense."""

from collections.abc import Collection

from paraguard.errors import ParaguardError


def whole(key: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ParaguardError(f"defense.{key} must be a whole number of at least {least}, not {value!r}.")
    return value


def number(key: str, value: object, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise ParaguardError(f"defense.{key} must be a number from {least:g} to {most:g}, not {value!r}.")
    return value


def switch(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ParaguardError(f"defense.{key} must be true or false, not {value!r}.")
    return value


def one_of(key: str, value: str, choices: Collection[str]) -> str:
    if value not in list(choices):
        raise ParaguardError(f"defense.{key} must be one of {', '.join(choices)}, not {value!r}.")
    return value
