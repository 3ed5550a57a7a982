"""Kinds of option. The builder checks what a user gives against these annotations."""

from collections.abc import Collection
from typing import Annotated

from msgspec import Meta

from paraguard.errors import ParaguardError

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Percent = Annotated[float, Meta(ge=0, le=100)]


def one_of(key: str, value: str, choices: Collection[str]) -> str:
    if value not in list(choices):
        raise ParaguardError(f"defense.{key} must be one of {', '.join(choices)}, not {value!r}.")
    return value
