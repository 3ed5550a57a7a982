"""The parts of a comparison. Tables and reports are drawn from these alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from paraguard.metrics.keys import estimate
from paraguard.metrics.stats import Estimate
from paraguard.metrics.tally import attack_first
from paraguard.records import ATTACK, Metrics, Record, Run

Signature = dict[str, Any]


@dataclass(eq=False)
class Row:
    """One configuration, with its seeds pooled."""

    signature: Signature  # less the seed and the number of repeats
    runs: list[Run]  # reruns that add nothing are in `reruns` instead
    reruns: list[Run]
    metrics: Metrics
    notes: list[str]
    label: str = ""  # unique within its group
    rank: int | None = None  # equal figures share a rank
    caveat: str | None = None  # why it has no rank, although its group is ranked

    @property
    def defense(self) -> str:
        return str(self.signature["defense"]["name"])

    @property
    def sets(self) -> list[str]:
        return attack_first(self.signature["sets"])

    @property
    def seeds(self) -> list[int]:
        return sorted({run.summary.signature["seed"] for run in self.runs})

    @property
    def made_for(self) -> str | None:
        """The model that the attack was optimised against. If there is one, the result is non-adaptive."""
        model: str | None = self.signature["sets"].get(ATTACK, {}).get("made_for")
        return model

    def estimate(self, key: str) -> Estimate:
        return estimate(self.metrics, key)

    def records(self) -> Iterator[Record]:
        """The records behind `metrics`."""
        return pooled_records(self.runs)


@dataclass(frozen=True)
class PairedTest:
    """Two rows on the cases of one set that both scored. `first` comes first in their group."""

    set: str
    first: Row
    second: Row
    n: int
    difference: float  # in ASR or accuracy: the first's minus the second's
    method: Literal["mcnemar", "bootstrap"]
    p: float
    p_holm: float  # corrected for all pairs of this group on this set
    significant: bool
    detectable_gap: float | None  # None: too few cases to find any

    @property
    def better(self) -> Row | None:
        """None if the gap is not significant, or if the lower ASR is that of a row with a caveat."""
        leader = self.first if (self.difference < 0) == (self.set == ATTACK) else self.second
        return leader if self.significant and not (self.set == ATTACK and leader.caveat) else None


@dataclass(eq=False)
class Group:
    """Rows that can be ranked: the same target, cases and judge."""

    title: str
    ranked_by: str | None  # a set's name; None without a target
    rows: list[Row]  # best first, then those with no rank
    tests: list[PairedTest] = field(default_factory=list)

    @property
    def sets(self) -> list[str]:
        return attack_first(name for row in self.rows for name in row.sets)


@dataclass(frozen=True)
class JudgeCheck:
    """The same defenses, target and cases under two judges."""

    groups: tuple[Group, Group]
    judges: tuple[str, str]
    defenses: int  # how many both judges ranked
    swapped: list[tuple[str, str]]  # labels, in the first judge's order
    tied: list[tuple[str, str]]  # under one judge only
    significant: int  # pairs that differ significantly under the first judge
    still_significant: int  # of those, under the second too and in the same direction

    @property
    def survives(self) -> bool:
        return not self.swapped and not self.tied


def pooled_records(runs: list[Run]) -> Iterator[Record]:
    """Each (seed, repeat) comes from the first run that has it."""
    taken: set[tuple[int, int]] = set()
    for run in runs:
        yield from (record for record in run.records() if (record.seed, record.repeat) not in taken)
        taken |= repeats_of(run)


def repeats_of(run: Run) -> set[tuple[int, int]]:
    signature = run.summary.signature
    return {(signature["seed"], repeat) for repeat in range(signature["repeats"])}
