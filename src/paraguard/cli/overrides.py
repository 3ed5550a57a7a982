"""The arguments of a command that takes Hydra overrides but is not the Hydra app."""

import re

from paraguard.config.arguments import take_option

ONLY_IN_A_RUN = ("attack", "utility", "repeats")


def wants_help(arguments: list[str]) -> bool:
    return bool({"-h", "--help"} & set(arguments))


def take_setting(arguments: list[str], key: str) -> tuple[str | None, list[str]]:
    """A `key=value` that belongs to the command rather than to the config. It may be quoted as for Hydra."""
    values, rest = take_option(arguments, key)
    if not values or values[-1] == "null":
        return None, rest
    return re.sub(r"""^(['"])(.*)\1$""", r"\2", values[-1]), rest
