"""What the jobs of a sweep share. It is kept on disk, since they may run in other processes."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, ClassVar, Literal

import msgspec
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from msgspec import Struct
from omegaconf import DictConfig

from paraguard.config.schema import Preset, Wandb
from paraguard.records import Metrics, write_whole
from paraguard.records.private import make_private
from paraguard.records.reading import WORK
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
        write_whole(self.own_folder / f"{outcome.number}.json", [msgspec.json.encode(outcome)], private=True)

    def start_of(self, number: int) -> float | None:
        """For a job that runs beside others: how far into the cases it starts."""
        return None if self.is_serial else number * GOLDEN_RATIO % 1

    def budget_for_next_job(self, budget_usd: float) -> float:
        if not self.is_serial:
            return budget_usd / len(self.jobs)
        return max(0, budget_usd - sum(outcome.against_budget_usd for outcome in self.outcomes().values()))


class SweepStart(Callback):
    """Hydra tells neither a job nor its caller what a sweep holds, so it is written down first."""

    latest: ClassVar[Sweep | None] = None

    def __init__(self, id: str) -> None:
        self._id = id

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        hydra = config.hydra
        swept = [f"{key}={values}" for key, values in (hydra.sweeper.get("params") or {}).items()]
        is_serial = hydra.launcher._target_.endswith("BasicLauncher")
        sweep = Sweep(self._id, str(hydra.sweep.dir), _jobs([*swept, *hydra.overrides.task]), is_serial)
        make_private(work_folder(Path(sweep.folder)) / sweep.id)
        write_whole(sweep.own_folder / SWEEP, [msgspec.json.encode(sweep)], private=True)
        hydra.sweep.dir = str(sweep.own_folder)  # for multirun.yaml and a launcher's logs; jobs compose anew
        SweepStart.latest = sweep


def _jobs(overrides: Sequence[str]) -> list[list[str]]:
    """As Hydra's sweeper makes them."""
    values: dict[str, list[str]] = {}
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    for one in parser.parse_overrides(list(overrides)):
        each = one.sweep_string_iterator() if one.is_sweep_override() else [one.get_value_element_as_str()]
        values[one.get_key_element()] = [f"{one.get_key_element()}={value}" for value in each]
    return list(map(list, product(*values.values())))
