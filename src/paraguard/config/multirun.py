"""Sweep commands that read naturally, but that Hydra refuses as they are typed."""

from paraguard.config import choices
from paraguard.config.compose import take_option

MULTIRUN = ("-m", "--multirun")
ONLY_SHOWS = {"-c", "--cfg", "-i", "--info", "-h", "--help"}


def for_hydra(arguments: list[str]) -> list[str]:
    rest = [argument for argument in arguments if argument not in MULTIRUN]
    named = [name for name in take_option(rest, "experiment")[0] if name in choices.packaged("experiment")]
    presets = [choices.load("experiment", name).get("hydra", {}) for name in named]
    # Hydra misses that an experiment sweeps when the command holds a list too.
    if not (rest != arguments or any("mode" in preset for preset in presets)) or ONLY_SHOWS & set(rest):
        return rest
    swept = {group for preset in presets for group in preset.get("sweeper", {}).get("params", {})}
    swept |= {g for g in choices.GROUPS for value in take_option(rest, g)[0] if {",", "("} & set(value)}
    # It checks a setting against the group's default, not the swept choices; the builder checks it instead.
    # And it takes no flag between overrides.
    return ["-m", *(f"++{a}" if "." in a and a.partition(".")[0] in swept else a for a in rest)]
