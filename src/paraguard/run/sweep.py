"""What the jobs of a sweep share. It is kept on disk, since they may run in other processes."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Literal

import msgspec
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.plugins import sweeper
from hydra.types import HydraContext, TaskFunction
from msgspec import Struct
from omegaconf import DictConfig, OmegaConf

from paraguard.config.arguments import as_meant
from paraguard.config.multirun import row_overrides
from paraguard.config.schema import Preset, Wandb
from paraguard.output.wandb_writer import Receipt
from paraguard.records import Metrics, write_atomically
from paraguard.records.private import make_private
from paraguard.records.reading import WORK
from paraguard.run.combinations import jobs_of
from paraguard.run.store import work_folder

SWEEP = "sweep.json"
GOLDEN_RATIO = 0.618  # its multiples lie far apart, however many jobs run at once


class Outcome(Struct):
    """How one job ended."""

    number: int
    name: str
    folder: str = ""  # where its results are, or else its failure
    status: Literal[0, 1, 2] = 0  # as the command's exit status
    problem: str | None = None
    has_results: bool = False
    spend: Metrics = {}
    against_budget_usd: float = 0
    wandb: Receipt | None = None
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
    def read(cls, folder: Path, id: str) -> "Sweep":
        return msgspec.json.decode((folder / WORK / id / SWEEP).read_bytes(), type=cls)

    @property
    def own_folder(self) -> Path:
        """Apart from that of any other sweep into the same folder."""
        return Path(self.folder) / WORK / self.id

    def outcomes(self) -> dict[Path, Outcome]:
        """In the jobs' order."""
        paths = sorted(self.own_folder.glob("[0-9]*.json"), key=lambda path: int(path.stem))
        return {path: msgspec.json.decode(path.read_bytes(), type=Outcome) for path in paths}

    def report(self, outcome: Outcome) -> None:
        write_atomically(
            self.own_folder / f"{outcome.number}.json", [msgspec.json.encode(outcome)], private=True
        )

    def start_of(self, number: int) -> float | None:
        """For a job that runs beside others: how far into the cases it starts."""
        return None if self.is_serial else number * GOLDEN_RATIO % 1

    def budget_for_next_job(self, budget_usd: float) -> float:
        if not self.is_serial:
            return budget_usd / len(self.jobs)
        return max(0, budget_usd - sum(outcome.against_budget_usd for outcome in self.outcomes().values()))


class Sweeper(sweeper.Sweeper):
    """Hydra's own tells neither a job nor its caller what a sweep holds, and leaves out no combination."""

    __module__ = "hydra_plugins.paraguard"  # Hydra starts a sweeper only under such a name
    latest: ClassVar[Sweep | None] = None

    def __init__(
        self, id: str, params: Mapping[str, Any] | None, rows: Sequence[str], max_batch_size: int | None
    ) -> None:
        self.id, self.params, self.rows, self.max_batch_size = id, params, rows, max_batch_size

    @classmethod
    def register(cls) -> None:
        """Under that name, with no package of that name: every Hydra app would import one."""
        Plugins.instance().register(cls)  # which has imported `hydra_plugins`, if there is any
        sys.modules[cls.__module__] = sys.modules[__name__]
        sys.modules.setdefault("hydra_plugins", ModuleType("hydra_plugins"))

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        self.hydra_context, self.config, self._task = hydra_context, config, task_function

    def sweep(self, arguments: list[str]) -> None:
        assert self.config is not None and self.hydra_context is not None
        hydra = self.config.hydra
        jobs = jobs_of(
            [f"{key}={values}" for key, values in (self.params or {}).items()],
            [list(map(as_meant, row_overrides(row))) for row in self.rows],
            arguments,
            OverridesParser.create(self.hydra_context.config_loader),
        )
        self.validate_batch_is_legal(jobs)
        sweep = Sweep(self.id, str(hydra.sweep.dir), jobs, hydra.launcher._target_.endswith("BasicLauncher"))
        make_private(work_folder(Path(sweep.folder)) / sweep.id)
        write_atomically(sweep.own_folder / SWEEP, [msgspec.json.encode(sweep)], private=True)
        OmegaConf.save(self.config, sweep.own_folder / "multirun.yaml")
        hydra.sweep.dir = str(sweep.own_folder)  # for a launcher's logs; jobs compose anew
        launcher = Plugins.instance().instantiate_launcher(self.hydra_context, self._task, self.config)
        Sweeper.latest, size = sweep, self.max_batch_size or len(jobs)
        for first in range(0, len(jobs), size):
            for result in launcher.launch(jobs[first : first + size], initial_job_idx=first):
                result.return_value  # noqa: B018  (it raises for a job that was lost)
