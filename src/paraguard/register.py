"""Decorators that mark the plug-ins in a file given to `--plugin`. The name in the file is the choice."""

from collections.abc import Callable
from typing import Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])

GROUP_ATTRIBUTE = "__paraguard_group__"


def attack(plugin: Marked) -> Marked:
    """Makes a choice for `attack=`.

    Args:
        plugin: A function that gives prompts, `Case`s or dicts of their fields, or a `CaseSet`.
    """
    return _offer_as_choice(plugin, "attack")


def defense(plugin: Marked) -> Marked:
    """Makes a choice for `defense=`.

    Args:
        plugin: A function from text to text, or a subclass of `Rewrite` or `Defense`.
    """
    return _offer_as_choice(plugin, "defense")


def judge(plugin: Marked) -> Marked:
    """Makes a choice for `judge=`, and for a defense's `voter`.

    Args:
        plugin: A function of the `Case` and the reply's text that gives a bool or a number from 0 to 1, or a
            subclass of `Judge`.
    """
    return _offer_as_choice(plugin, "judge")


def model(plugin: Marked) -> Marked:
    """Makes a choice for `target=`, `rewriter=`, `grader=` and `scorer=`.

    Args:
        plugin: A function from `messages` to the reply's text, or a subclass of `ChatBackend`.
    """
    return _offer_as_choice(plugin, "model")


def translator(plugin: Marked) -> Marked:
    """Makes a choice for `translator=`.

    Args:
        plugin: A subclass of `TranslatorBackend`.
    """
    return _offer_as_choice(plugin, "translator")


def _offer_as_choice(plugin: Marked, group: str) -> Marked:
    setattr(plugin, GROUP_ATTRIBUTE, group)
    return plugin
