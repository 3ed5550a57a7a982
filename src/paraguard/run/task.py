"""The function that Hydra calls for each job. It never raises, so one job cannot cost the others."""

import asyncio
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from paraguard.config.names import run_name
from paraguard.config.schema import Config
from paraguard.errors import ParaguardError
from paraguard.output import tracking
from paraguard.output.terminal import describe_error, say
from paraguard.run.job import heading, run_job, shortfall, spend_of
from paraguard.run.sweep import Outcome, Sweep, write_outcome


@dataclass
class Task:
    estimated: set[tuple[str, str]] = field(default_factory=set)  # a dry run counts a shared call once
    outcomes: dict[Path, Outcome] = field(default_factory=dict)  # of the jobs that ran in this process

    def run(self, composed: DictConfig) -> None:
        hydra = HydraConfig.get()
        folder = Path(hydra.runtime.output_dir)
        sweep = Sweep.read(Path(hydra.sweep.dir)) if hydra.mode == RunMode.MULTIRUN else None
        outcome = Outcome(sweep.id, int(hydra.job.num), folder.name) if sweep else Outcome("", 0, folder.name)
        try:
            self._run(Config.of(composed, folder), sweep, outcome)
        except Exception as error:
            expected = isinstance(error, ParaguardError | OSError)
            outcome.status, outcome.problem = 2 if expected else 1, describe_error(error)
            if not expected:
                traceback.print_exc()
        outcome.folder, self.outcomes[folder] = str(folder), outcome
        if sweep:
            write_outcome(folder, outcome)
            state = "failed" if outcome.status else "done"
            say(f"[{outcome.number + 1}/{len(sweep.jobs)}] {outcome.name}: {state}")

    def _run(self, config: Config, sweep: Sweep | None, outcome: Outcome) -> None:
        outcome.name, outcome.preset = run_name(config), config.preset
        if sweep and config.wandb.group is None:
            config.wandb.group = Path(sweep.folder).resolve().name
        if sweep and config.budget_usd is not None:
            config.budget_usd = sweep.budget_for_next_job(config.budget_usd)
        layer = config.call_layer(self.estimated)
        if not config.dry_run:
            outcome.tracked = config.wandb
            tracking.warm_up(config)
        try:
            run = asyncio.run(run_job(config, layer, sweep.start_of(outcome.number) if sweep else None))
        except Exception:
            # A lone command that stopped before its first call is a typing mistake, not a run.
            if not config.dry_run and (sweep or any(used.calls for used in layer.ledger.spent.values())):
                outcome.wandb = tracking.log_failure(config.wandb, config.folder, heading(config))
            raise
        finally:
            outcome.spend = spend_of(layer.ledger)
            outcome.against_budget_usd = layer.ledger.against_budget_usd
        if run:
            outcome.has_results, outcome.problem = True, shortfall(run)
            outcome.status = 1 if outcome.problem else 0
            outcome.wandb = tracking.log_run(run, config, failed=bool(outcome.problem))
