"""Decorators that mark the plug-ins in a file given to `--plugin`. The name in the file is the choice."""

from collections.abc import Callable
from typing import Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])

GROUP_ATTRIBUTE = "__paraguard_group__"


def _marker(group: str) -> Callable[[Marked], Marked]:
    def mark(plugin: Marked) -> Marked:
        setattr(plugin, GROUP_ATTRIBUTE, group)
        return plugin

    mark.__qualname__ = f"register.{group}"  # for Python's own message about `@register.defense()`
    return mark


attack = _marker("attack")
defense = _marker("defense")
judge = _marker("judge")
translator = _marker("translator")
