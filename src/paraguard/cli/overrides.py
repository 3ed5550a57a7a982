"""The arguments of a command that takes Hydra overrides but is not the Hydra app."""

from paraguard.config.compose import take_option


def wants_help(arguments: list[str]) -> bool:
    return bool({"-h", "--help"} & set(arguments))


def take_setting(arguments: list[str], key: str, default: str) -> tuple[str, list[str]]:
    """A `key=value` that belongs to the command rather than to the config."""
    values, rest = take_option(arguments, key)
    return (values[-1] if values else default), rest
