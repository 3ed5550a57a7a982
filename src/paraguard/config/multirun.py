"""Commands that read naturally, but that Hydra refuses or misreads as they are typed."""

import re
import shlex
from collections.abc import Collection
from contextlib import suppress

from paraguard.config import choices
from paraguard.config.arguments import Arguments, take_option
from paraguard.errors import ParaguardError

MULTIRUN = ("-m", "--multirun")
ONLY_SHOWS = {"-c", "--cfg", "-i", "--info", "-h", "--help"}


def for_hydra(arguments: Arguments) -> list[str]:
    """Hydra takes no flag between overrides, so they go last."""
    overrides, flags = arguments.overrides, [flag for flag in arguments.flags if flag not in MULTIRUN]
    if "dry_run=true" in map(str.lower, overrides):  # in one process, so that a shared call counts once
        overrides = [o for o in overrides if not re.match(r"\+*hydra[/.]launcher", o)]
    given = {key: value for key, _, value in (override.lstrip("+").partition("=") for override in overrides)}
    swept = {key for key, value in given.items() if re.match(r"[^'\"[{]*[,(]", value)}
    if "experiment" in swept:  # Hydra would leave out the sweeps that they hold
        raise ParaguardError("Run one experiment at a time. They share the cache, so nothing is paid twice.")
    name = given.get("experiment", "").strip("'\"")
    preset = choices.load("experiment", name).get("hydra", {}) if name else {}
    preset = choices.primary(arguments.config_name).get("hydra", {}) | preset
    if ONLY_SHOWS & {flag.partition("=")[0] for flag in flags}:
        return [*overrides, *flags]
    # Hydra misses that an experiment sweeps when the command holds a list too.
    if flags == arguments.flags and "MULTIRUN" not in (preset.get("mode"), given.get("hydra.mode")):
        return [*_either_folder(overrides, "hydra.run.dir", "hydra.sweep.dir"), *flags]
    overrides = _either_folder(overrides, "hydra.sweep.dir", "hydra.run.dir")
    sweeper = preset.get("sweeper", {})
    swept |= set(sweeper.get("params") or {})
    swept |= {word.partition("=")[0] for row in sweeper.get("rows", []) for word in row_overrides(row)}
    swept |= {group for group in choices.GROUPS if "]," in given.get(group, "")}
    _check_folders(overrides, swept)
    # It checks a setting against the group's default, not the swept choices; the sweeper checks it instead.
    settings = tuple(f"{group}." for group in swept if group in choices.GROUPS)
    return [*(f"++{o}" if o.startswith(settings) else o for o in overrides), *flags, "-m"]


def row_overrides(row: object) -> list[str]:
    with suppress(ValueError):
        if isinstance(row, str):
            return shlex.split(row)
    raise ParaguardError(f"Cannot read the row {row}. Write its overrides on one line, as in a command.")


def _either_folder(overrides: list[str], used: str, ignored: str) -> list[str]:
    """Nothing in a command need show that its experiment sweeps."""
    named, rest = take_option(overrides, ignored)
    return [*(f"{used}={folder}" for folder in named), *rest]


def _check_folders(overrides: list[str], swept: Collection[str]) -> None:
    for folder in take_option(overrides, "hydra.sweep.dir")[0][-1:]:
        if any(f"${{{key}" in folder for key in swept):
            raise ParaguardError(
                "A sweep has one folder. Put what differs between jobs in hydra.sweep.subdir."
            )
