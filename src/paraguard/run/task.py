"""The function that Hydra calls for each job. It never raises, so one job cannot cost the others."""

import asyncio
import os
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from paraguard.config.choices import composed
from paraguard.config.compose import checked_config, plain_errors
from paraguard.config.names import run_name
from paraguard.config.schema import Config
from paraguard.config.secrets import without_secrets
from paraguard.errors import ParaguardError
from paraguard.output import tracking
from paraguard.output.terminal import describe_error, say
from paraguard.run.job import Job
from paraguard.run.results import blank_summary, failure_of, shortfall, spend_of
from paraguard.run.store import TRACEBACK, Store, remove_if_empty
from paraguard.run.sweep import Outcome, Sweep


@dataclass
class JobRunner:
    estimated: set[tuple[str, str]] = field(default_factory=set)  # a dry run counts a shared call once
    outcomes: dict[Path, Outcome] = field(default_factory=dict)  # of the jobs that ran in this process

    def run(self, settings: DictConfig) -> None:
        hydra, sweep = HydraConfig.get(), None
        root, folder = Path(hydra.run.dir), Path(hydra.runtime.output_dir)
        if hydra.mode == RunMode.MULTIRUN:
            root = Path(hydra.sweep.dir)
            sweep = Sweep.read(root, hydra.sweeper.id)
        outcome = Outcome(int(hydra.job.num) if sweep else 0, " ".join(hydra.overrides.task))
        try:
            config = Config.of(settings, hydra, root)
            self._run(self._job(config, os.path.relpath(folder, root), sweep, outcome), sweep, outcome)
        except Exception as error:
            expected = isinstance(error, ParaguardError | OSError)
            outcome.status, outcome.problem = 2 if expected else 1, outcome.problem or describe_error(error)
            if not expected:
                traceback.print_exc()
        remove_if_empty(folder, root)  # Hydra has made it, but the store decides where the job goes
        self.outcomes[Path(outcome.folder or folder)] = outcome
        if sweep:
            sweep.report(outcome)
            state = "failed" if outcome.status else "done"
            say(f"[{outcome.number + 1}/{len(sweep.jobs)}] {outcome.name}: {state}")

    def _job(self, config: Config, subfolder: str, sweep: Sweep | None, outcome: Outcome) -> Job:
        if sweep is None:
            return Job(config, config.call_layer(self.estimated), Store(config))
        if config.wandb.group is None:
            config.wandb.group = config.folder.resolve().name
        if config.budget_usd is not None:
            config.budget_usd = sweep.budget_for_next_job(config.budget_usd)
        store = Store(config, adds=True, subfolder=subfolder, spare=len(sweep.jobs))
        return Job(config, config.call_layer(self.estimated), store, sweep.start_of(outcome.number))

    def _run(self, job: Job, sweep: Sweep | None, outcome: Outcome) -> None:
        config, ledger = job.config, job.layer.ledger
        outcome.name, outcome.preset = run_name(config), config.preset
        if not config.dry_run:
            outcome.tracked = config.wandb
            tracking.warm_up(config)
        try:
            run = asyncio.run(job.run())
        except Exception as error:
            if not config.dry_run:
                with suppress(OSError):  # such as a full disk, which the first error names
                    _keep_failure(job, error, outcome, in_sweep=sweep is not None)
            raise
        finally:
            outcome.spend, outcome.against_budget_usd = spend_of(ledger), ledger.against_budget_usd
        if job.plan:
            outcome.cases = {planned.name: len(planned.cases) for planned in job.plan.sets}
            outcome.repeats = job.plan.repeats
        if run:
            outcome.folder, outcome.has_results, outcome.problem = str(run.folder), True, shortfall(run)
            outcome.status = 1 if outcome.problem else 0
            outcome.wandb = tracking.log_run(run, config, failed=bool(outcome.problem))


def keep_lost_jobs(sweep: Sweep, config_name: str) -> None:
    """A job that was killed could not store its own failure."""
    reported = {outcome.number for outcome in sweep.outcomes().values()}
    for number in sorted(set(range(len(sweep.jobs))) - reported):
        with suppress(ParaguardError, OSError), plain_errors():
            config = checked_config(composed(sweep.jobs[number], config_name))
            config.folder = Path(sweep.folder)
            if not config.dry_run:
                store = Store(config, subfolder=str(number), spare=len(sweep.jobs))
                store.keep_failure(failure_of(config, "It was killed before it could report."))


def _keep_failure(job: Job, error: Exception, outcome: Outcome, *, in_sweep: bool) -> None:
    """A lone command that stopped before its first call is a typing mistake, not a run."""
    fault = error.__cause__ if isinstance(error, ParaguardError | OSError) else error
    if fault:
        job.store.add_traceback("".join(traceback.format_exception(fault)))
    was_run = in_sweep or any(used.calls for used in job.layer.ledger.spent.values())
    if not was_run and not fault:
        return
    folder = job.store.keep_failure(failure_of(job.config, without_secrets(describe_error(error))))
    outcome.folder = str(folder)
    if fault:
        outcome.problem = f"{describe_error(error).rstrip('.')}. The traceback is in {folder / TRACEBACK}."
    if was_run:
        outcome.wandb = tracking.log_failure(job.config.wandb, folder, blank_summary(job.config))
