"""What the jobs of a sweep share. It is kept on disk, since they may run in other processes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal
from uuid import uuid4

import msgspec
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from msgspec import Struct
from omegaconf import DictConfig

from paraguard.config.schema import Preset, Wandb
from paraguard.records import Metrics, write_whole

SWEEP = "sweep.json"
OUTCOME = "outcome.json"
GOLDEN_RATIO = 0.618  # its multiples lie far apart, however many jobs run at once


class Outcome(Struct):
    """How one job ended."""

    sweep_id: str
    number: int
    name: str
    folder: str = ""  # where its results are, or else its failure
    status: Literal[0, 1, 2] = 0  # as the command's exit status
    problem: str | None = None
    has_results: bool = False
    spend: Metrics = {}
    against_budget_usd: float = 0
    wandb: str | None = None
    preset: Preset | None = None
    tracked: Wandb | None = None  # None for a dry run
    cases: dict[str, int] = {}  # planned, by set
    repeats: int = 1


class Sweep(Struct):
    id: str
    folder: str
    jobs: list[list[str]]  # the overrides of each
    is_serial: bool

    @classmethod
    def read(cls, folder: Path) -> "Sweep":
        return msgspec.json.decode((folder / SWEEP).read_bytes(), type=cls)

    def outcomes(self) -> dict[Path, Outcome]:
        """By job folder, in the jobs' order. An earlier sweep into the same folder is left out."""
        found = {
            path.parent: msgspec.json.decode(path.read_bytes(), type=Outcome)
            for path in Path(self.folder).rglob(OUTCOME)
        }
        own = [(folder, outcome) for folder, outcome in found.items() if outcome.sweep_id == self.id]
        return dict(sorted(own, key=lambda item: item[1].number))

    def start_of(self, number: int) -> float | None:
        """For a job that runs beside others: how far into the cases it starts."""
        return None if self.is_serial else number * GOLDEN_RATIO % 1

    def budget_for_next_job(self, budget_usd: float) -> float:
        if not self.is_serial:
            return budget_usd / len(self.jobs)
        return max(0, budget_usd - sum(outcome.against_budget_usd for outcome in self.outcomes().values()))


def write_outcome(folder: Path, outcome: Outcome) -> None:
    write_whole(folder / OUTCOME, [msgspec.json.encode(outcome)])


class SweepStart(Callback):
    """Hydra tells neither a job nor its caller what a sweep holds, so it is written down first."""

    latest: ClassVar[Sweep | None] = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        hydra = config.hydra
        swept = [f"{key}={values}" for key, values in (hydra.sweeper.get("params") or {}).items()]
        is_serial = hydra.launcher._target_.endswith("BasicLauncher")
        sweep = Sweep(uuid4().hex, str(hydra.sweep.dir), _jobs([*swept, *hydra.overrides.task]), is_serial)
        write_whole(Path(sweep.folder) / SWEEP, [msgspec.json.encode(sweep)])
        SweepStart.latest = sweep


def _jobs(overrides: Sequence[str]) -> list[list[str]]:
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    return BasicSweeper.split_arguments(parser.parse_overrides(list(overrides)), None)[0]
