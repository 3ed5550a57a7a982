"""`paraguard run`: the Hydra app."""

import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

import hydra
from omegaconf import DictConfig

from paraguard.config import choices
from paraguard.config.choices import CONF
from paraguard.config.compose import HYDRA_VERSION, plain_errors, prepare, take_option
from paraguard.errors import ParaguardError
from paraguard.run import ending
from paraguard.run.sweep import SweepStart
from paraguard.run.task import Task
from paraguard.terminal import describe_error, warn


def main(arguments: list[str]) -> int:
    overrides = prepare(arguments)
    if "dry_run=true" in map(str.lower, overrides):  # in one process, so that a shared call counts once
        overrides = [
            o for o in overrides if not o.lstrip("+").startswith(("hydra/launcher", "hydra.launcher"))
        ]
    task = Task()

    @hydra.main(f"pkg://{CONF}", "config", version_base=HYDRA_VERSION)
    def app(composed: DictConfig) -> None:
        task.run(composed)

    import_module(CONF)
    sys.argv = ["paraguard run", *_with_multirun_first(overrides)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and the message is ours to word
    try:
        with plain_errors():
            app()
    except ParaguardError:
        raise
    except Exception as error:
        if SweepStart.latest is None:
            raise
        warn(f"The launcher lost a job: {describe_error(error).splitlines()[0]}")
    if sweep := SweepStart.latest:
        plugins = [word for file in take_option(arguments, "--plugin")[0] for word in ("--plugin", file)]
        return ending.end_sweep(sweep, plugins)
    for folder in task.outcomes:
        _remove_if_unused(folder)
    return ending.end_run(task.outcomes) if task.outcomes else 0


def _with_multirun_first(arguments: list[str]) -> list[str]:
    """Hydra takes no flag between overrides, and misses that an experiment sweeps if the command does too."""
    rest = [argument for argument in arguments if argument not in ("-m", "--multirun")]
    named = [name for name in take_option(rest, "experiment")[0] if name in choices.packaged("experiment")]
    sweeps = any("mode" in choices.load("experiment", name).get("hydra", {}) for name in named)
    only_shows = bool({"-c", "--cfg", "-i", "--info", "-h", "--help"} & set(rest))
    return ["-m", *rest] if (rest != arguments or sweeps) and not only_shows else rest


def _remove_if_unused(folder: Path) -> None:
    """A mistyped command or a dry run leaves no folder behind."""
    if [path.name for path in folder.iterdir()] == [".hydra"] and folder.resolve() != Path.cwd():
        shutil.rmtree(folder)
