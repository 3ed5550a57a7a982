"""Runs of one configuration become one row: their seeds are further repeats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from paraguard.metrics.comparison.behaviours import by_behaviour
from paraguard.metrics.comparison.signatures import Signature, configuration, identity, partition, revealed
from paraguard.metrics.keys import count_errors
from paraguard.records import Record, Run
from paraguard.records.frames import Records
from paraguard.records.verdicts import verdicts_of

_EXPLAINED = ("/length_change", "/meaning_lost")


@dataclass(eq=False)
class Pool:
    signature: Signature  # less the seed, the repeats and the limit
    runs: list[Run]
    reruns: list[Run]  # those that add nothing

    def records(self) -> Iterator[Record]:
        """Each (seed, repeat) comes from the first run that has it."""
        taken: set[tuple[int, int]] = set()
        for run in self.runs:
            yield from (record for record in run.records() if (record.seed, record.repeat) not in taken)
            taken |= repeats_of(run)


class _Hashed(Run):
    """A run as a bundle without text would hold it, so that the two can be matched."""

    def records(self) -> Records:
        with_text = super().records
        return Records(lambda: map(verdicts_of, with_text()))


def pools(runs: Iterable[Run]) -> list[Pool]:
    """Runs are pooled only if their defense and their judges behave alike."""
    ordered = sorted(runs, key=lambda run: (len(str(run.folder)), str(run.folder)))
    observed = ordered
    if not all(run.summary.has_text for run in ordered):
        signatures = revealed([run.summary.signature for run in ordered])
        ordered = [
            Run(run.folder, replace(run.summary, signature=signature))
            for run, signature in zip(ordered, signatures, strict=True)
        ]
        observed = [_Hashed(run.folder, run.summary) if run.summary.has_text else run for run in ordered]
    signed = zip(map(configuration, by_behaviour(observed)), ordered, strict=True)
    alike = partition(signed, lambda pair: identity(pair[0] | {"paraguard": None}))
    return [_pool(pairs[0][0], [run for _, run in pairs]) for pairs in alike]


def repeats_of(run: Run) -> set[tuple[int, int]]:
    signature = run.summary.signature
    return {(signature["seed"], repeat) for repeat in range(signature["repeats"])}


def _pool(signature: Signature, runs: list[Run]) -> Pool:
    used: list[Run] = []
    reruns: list[Run] = []
    taken: set[tuple[int, int]] = set()
    for run in sorted(runs, key=_preference):
        (reruns if repeats_of(run) <= taken else used).append(run)
        taken |= repeats_of(run)
    return Pool(signature, used, reruns)


def _preference(run: Run) -> tuple[float, int, bool, int, int, str]:
    """Of two runs of one seed, the one with fewer errors counts, then the one that measured more."""
    errors = count_errors(run.metrics)
    measured = sum(run.metrics[key] is not None for key in run.metrics if key.endswith(_EXPLAINED))
    signature = run.summary.signature
    is_untimed = run.summary.spend.get("latency/added_median") is None
    return errors, -measured, is_untimed, signature["seed"], -signature["repeats"], str(run.folder)
