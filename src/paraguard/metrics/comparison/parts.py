"""Sorts stored records by defense, target and set, whichever runs they came from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from paraguard.metrics.comparison.pooling import Pool
from paraguard.metrics.comparison.signatures import Signature, conditions, identity, partition
from paraguard.metrics.keys import count_errors
from paraguard.metrics.tally import Tally
from paraguard.records import ATTACK, Record
from paraguard.records.verdicts import fingerprint


@dataclass(eq=False)
class SharedSet:
    """One target's cases, asked and judged in one way. Defenses are compared only within one of these."""

    stored_as: str  # its name in the records
    pools: list[Pool]
    name: str = ""  # in the metrics; numbered if the target has several utility sets of one name
    only: set[str] | None = None  # the cases that all defenses ran, if some ran more
    cases_of: dict[Pool, set[str]] = field(default_factory=dict)

    @property
    def signature(self) -> Signature:
        own: Signature = self.pools[0].signature["sets"][self.stored_as]
        return own


@dataclass(eq=False)
class Part:
    """One defense on one shared set."""

    shared: SharedSet
    pools: list[Pool]

    def records(self) -> Iterator[Record]:
        """Each case, seed and repeat once, from the first run that has it."""
        shared, seen = self.shared, set()
        for pool in self.pools:
            for record in pool.records():
                key = (record.seed, record.repeat, record.case.id)
                if record.set != shared.stored_as or key in seen:
                    continue
                if self.pools[1:]:
                    seen.add(key)
                if shared.only is None or _fingerprint(record, pool) in shared.only:
                    record.set = shared.name
                    yield record

    @cached_property
    def tally(self) -> Tally:
        cases = Tally(self.shared.name)
        for record in self.records():
            cases.add(record)
        cases.close()
        return cases


def subject(pool: Pool) -> Signature:
    """The defense and the target: all but the cases, and the version that ran them."""
    return {key: value for key, value in pool.signature.items() if key not in ("sets", "paraguard")}


def parts_by_subject(pools: Sequence[Pool]) -> list[list[Part]]:
    parts = []
    for on_target in partition(
        sorted(pools, key=_preference), lambda pool: identity(pool.signature["target"])
    ):
        taken: Counter[str] = Counter()
        for shared in _shared_sets(on_target):
            name = shared.stored_as
            taken[name] += name != ATTACK
            shared.name = f"{name}#{taken[name]}" if taken[name] > 1 else name
            own = [
                Part(shared, alike) for alike in partition(shared.pools, lambda one: identity(subject(one)))
            ]
            if len(set(map(len, shared.cases_of.values()))) > 1:
                fullest = [max((shared.cases_of[pool] for pool in part.pools), key=len) for part in own]
                shared.only = min(fullest, key=len) if len(set(map(len, fullest))) > 1 else None
            parts += own
    return partition(parts, lambda part: identity(subject(part.pools[0])))


def _preference(pool: Pool) -> tuple[float, str]:
    return sum(count_errors(run.metrics) for run in pool.runs), identity(pool.signature)


def _shared_sets(pools: Sequence[Pool]) -> Iterator[SharedSet]:
    entries = [(name, pool) for pool in pools for name in pool.signature["sets"]]
    for alike in partition(
        entries, lambda one: identity(conditions(one[1].signature, one[0]) | {"cases": None})
    ):
        name = alike[0][0]
        samples = partition((pool for _, pool in alike), lambda pool: pool.signature["sets"][name]["cases"])  # noqa: B023
        yield from _nested_samples(name, samples) if samples[1:] else [SharedSet(name, samples[0])]


def _nested_samples(name: str, samples: Sequence[list[Pool]]) -> list[SharedSet]:
    """A smaller `limit` gives a subset of the cases. Samples that are no subsets of each other stay apart."""
    found: list[SharedSet] = []
    read = [
        ({_fingerprint(one, pools[0]) for one in pools[0].records() if one.set == name}, pools)
        for pools in samples
    ]
    for cases, pools in sorted(read, key=lambda entry: -len(entry[0])):
        source = _source(pools[0].signature["sets"][name])
        holders = (s for s in found if _source(s.signature) == source and cases <= s.cases_of[s.pools[-1]])
        if (shared := next(holders, None)) is None:
            found.append(shared := SharedSet(name, []))
        shared.pools += pools
        shared.cases_of |= dict.fromkeys(pools, cases)
    return found


def _fingerprint(record: Record, pool: Pool) -> str:
    return fingerprint(record.case, with_extra="judge_sees_extra" in pool.signature["sets"][record.set])


def _source(cases: Signature) -> str:
    return identity(cases | dict.fromkeys(("cases", "sample", "code")))
