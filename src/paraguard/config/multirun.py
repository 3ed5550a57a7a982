"""Sweep commands that read naturally, but that Hydra refuses or misreads as they are typed."""

from paraguard.config import choices
from paraguard.config.arguments import Arguments, take_option
from paraguard.errors import ParaguardError

MULTIRUN = ("-m", "--multirun")
ONLY_SHOWS = {"-c", "--cfg", "-i", "--info", "-h", "--help"}


def for_hydra(arguments: Arguments) -> list[str]:
    """Hydra takes no flag between overrides, so they go last."""
    overrides, flags = arguments.overrides, [flag for flag in arguments.flags if flag not in MULTIRUN]
    if "dry_run=true" in map(str.lower, overrides):  # in one process, so that a shared call counts once
        overrides = [
            o for o in overrides if not o.lstrip("+").startswith(("hydra/launcher", "hydra.launcher"))
        ]
    swept = {g for g in choices.GROUPS for value in take_option(overrides, g)[0] if {",", "("} & set(value)}
    if "experiment" in swept:  # Hydra would leave out the sweeps that they hold
        raise ParaguardError(
            "Run one experiment at a time. They share the cache, so nothing is paid for twice."
        )
    named = [name.strip("'\"") for name in take_option(overrides, "experiment")[0][-1:]]
    presets = [choices.load("experiment", name).get("hydra", {}) for name in named]
    # Hydra misses that an experiment sweeps when the command holds a list too.
    sweeps = flags != arguments.flags or any(preset.get("mode") == "MULTIRUN" for preset in presets)
    if not sweeps or ONLY_SHOWS & {flag.partition("=")[0] for flag in flags}:
        return [*overrides, *flags]
    swept |= {group for preset in presets for group in preset.get("sweeper", {}).get("params", {})}
    # It checks a setting against the group's default, not the swept choices; the builder checks it instead.
    return [*(f"++{o}" if "." in o and o.partition(".")[0] in swept else o for o in overrides), *flags, "-m"]
