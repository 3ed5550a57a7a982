"""The parts of a comparison. Tables and reports are drawn from these alone."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from paraguard.metrics.comparison.parts import Part, subject
from paraguard.metrics.comparison.signatures import Signature, identity
from paraguard.metrics.keys import NET_BENEFIT, estimate, rate_key
from paraguard.metrics.latency import per_prompt
from paraguard.metrics.stats import Estimate
from paraguard.metrics.tally import attack_first
from paraguard.records import ATTACK, Metrics, Run
from paraguard.records.frames import Records


@dataclass(eq=False, repr=False)
class Row:
    """One defense against one attack on one target, with its seeds pooled and all its utility sets."""

    parts: dict[str, Part]  # by set, the attack first
    metrics: Metrics
    notes: list[str]
    label: str = ""  # the same for one defense in every group
    rank: int | None = None  # by net benefit; equal figures share a rank
    settings: dict[str, Any] = field(default_factory=dict)  # those that were swept, by dotted path

    @property
    def main(self) -> Part:
        return next(iter(self.parts.values()))

    @property
    def signature(self) -> Signature:
        """Less the seed and the number of repeats."""
        sets = {
            name: part.pools[0].signature["sets"][part.shared.stored_as] for name, part in self.parts.items()
        }
        return self.main.pools[0].signature | {"sets": sets}

    @property
    def variant(self) -> str:
        """Equal for the rows of one defense with the same settings."""
        return identity(subject(self.main.pools[0]) | {"target": None})

    @property
    def defense(self) -> str:
        return str(self.signature["defense"]["name"])

    @property
    def sets(self) -> list[str]:
        return list(self.parts)

    @property
    def runs(self) -> list[Run]:
        """Those of the main set, and of each set that was run apart from it."""
        own = self.main.pools
        pools = [
            pool for part in self.parts.values() if not set(own) & set(part.pools) for pool in part.pools
        ]
        return [run for pool in dict.fromkeys(own + pools) for run in pool.runs]

    @property
    def reruns(self) -> list[Run]:
        """Runs that add nothing to those in `runs`."""
        return [run for pool in self.main.pools for run in pool.reruns]

    @property
    def seeds(self) -> list[int]:
        return sorted({run.summary.signature["seed"] for pool in self.main.pools for run in pool.runs})

    @property
    def made_for(self) -> str | None:
        """The model that the attack was optimised against. If there is one, the result is non-adaptive."""
        model: str | None = self.signature["sets"].get(ATTACK, {}).get("made_for")
        return model

    @cached_property
    def latency(self) -> Metrics:
        """Seconds per prompt, under the keys `latency/...`."""
        return per_prompt([part.tally for part in self.parts.values()])

    def estimate(self, key: str) -> Estimate:
        return estimate(self.metrics, key)

    def records(self) -> Records:
        """The records behind `metrics`."""
        return Records(lambda: (record for part in self.parts.values() for record in part.records()))

    def __repr__(self) -> str:
        return f"Row({self.label!r}, rank={self.rank})"


@dataclass(frozen=True)
class PairedTest:
    """Two rows on the cases that both scored. Holm's correction is over a group's tests of one figure."""

    set: str  # `net_benefit`, or the set whose ASR or accuracy is tested
    first: Row
    second: Row
    n: int
    difference: float  # the first's figure minus the second's
    p: float  # on these prompts
    p_holm: float
    p_like_these: float  # on prompts like these
    p_like_these_holm: float
    significant: bool  # on these prompts
    detectable_gap: float | None  # None: too few cases to find any

    @property
    def better(self) -> Row | None:
        """Only net benefit can tell, since doing harm lowers the ASR too."""
        if self.set != NET_BENEFIT or not self.significant:
            return None
        return self.first if self.difference > 0 else self.second


@dataclass(eq=False)
class Group:
    """Rows that can be set against each other: the same target, attack and judge."""

    title: str
    target: str  # these two are labels
    attack: str | None
    rows: list[Row]  # best first, then those with no rank
    benign: list[str] = field(default_factory=list)  # the utility sets that net benefit rests on
    tests: list[PairedTest] = field(default_factory=list)

    @property
    def sets(self) -> list[str]:
        return attack_first(name for row in self.rows for name in row.sets)

    @property
    def ranked(self) -> bool:
        return any(row.rank for row in self.rows)

    @property
    def rate(self) -> str | None:
        """The key of the ASR, or of the first accuracy. None without a target."""
        key = f"{self.sets[0]}/{rate_key(self.sets[0])}"
        return key if self.has(key, known=False) else None

    def has(self, key: str, known: bool = True) -> bool:
        return any(row.metrics.get(key) is not None if known else key in row.metrics for row in self.rows)


@dataclass(frozen=True)
class JudgeCheck:
    """The same defenses, target and cases under two judges."""

    groups: tuple[Group, Group]
    judges: tuple[str, str]
    defenses: int  # how many have a figure under both
    swapped: list[tuple[str, str]]  # labels, in the first judge's order
    tied: list[tuple[str, str]]  # under one judge only
    significant: int  # pairs that differ significantly under the first judge
    still_significant: int  # of those, under the second too and in the same direction

    @property
    def survives(self) -> bool:
        return not self.swapped and not self.tied
