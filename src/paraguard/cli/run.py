"""`paraguard run`: the Hydra app."""

import os
import sys
from importlib import import_module

import hydra
from omegaconf import DictConfig

from paraguard.config.arguments import prepare
from paraguard.config.choices import CONF, HYDRA_VERSION
from paraguard.config.compose import plain_errors
from paraguard.config.multirun import for_hydra
from paraguard.errors import ParaguardError
from paraguard.output.terminal import describe_error, warn
from paraguard.run import ending
from paraguard.run.sweep import Sweeper
from paraguard.run.task import JobRunner, keep_lost_jobs


def main(arguments: list[str]) -> int:
    prepared, task = prepare(arguments), JobRunner()
    Sweeper.latest = None

    @hydra.main(f"pkg://{CONF}", prepared.config_name, version_base=HYDRA_VERSION)
    def app(composed: DictConfig) -> None:
        task.run(composed)

    import_module(CONF)
    Sweeper.register()
    sys.argv = ["paraguard run", *for_hydra(prepared)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and the message is ours to word
    try:
        with plain_errors():
            app()
    except ParaguardError:
        raise
    except Exception as error:
        if Sweeper.latest is None:
            raise
        warn(f"The launcher lost a job: {describe_error(error).splitlines()[0]}")
    if sweep := Sweeper.latest:
        keep_lost_jobs(sweep, prepared.config_name)
        return ending.end_sweep(sweep, prepared.sources)
    return ending.end_run(task.outcomes) if task.outcomes else 0
