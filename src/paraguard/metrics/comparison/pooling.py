"""Runs of one configuration become one row: their seeds are further repeats."""

from collections.abc import Iterable
from dataclasses import dataclass

from paraguard.errors import ParaguardError
from paraguard.metrics import measure_tallies
from paraguard.metrics.comparison.model import Row, pooled_records, repeats_of
from paraguard.metrics.comparison.signatures import configuration, identity, partition
from paraguard.metrics.stats import Floats
from paraguard.metrics.tally import Tally, tally
from paraguard.records import SAMPLES, Run


@dataclass(frozen=True)
class CaseMeans:
    """The defended outcome of each scored case of one set: all that a paired test needs."""

    ids: list[str]
    problems: list[str]
    means: Floats
    repeated: bool


Pooled = dict[Row, dict[str, CaseMeans]]
_EXPLAINED = ("/length_change", "/meaning_lost")


def pool(runs: Iterable[Run]) -> Pooled:
    alike = partition(runs, lambda run: identity(configuration(run.summary.signature)))
    return dict(map(_pool, alike))


def _pool(runs: list[Run]) -> tuple[Row, dict[str, CaseMeans]]:
    used: list[Run] = []
    reruns: list[Run] = []
    taken: set[tuple[int, int]] = set()
    for run in sorted(runs, key=_preference):
        (reruns if repeats_of(run) <= taken else used).append(run)
        taken |= repeats_of(run)
    for run in used:
        if not (run.folder / SAMPLES).is_file():
            raise ParaguardError(f"{run.folder} has no {SAMPLES}, and a comparison is made from its records.")
    tallies = tally(pooled_records(used))
    row = Row(configuration(used[0].summary.signature), used, reruns, *measure_tallies(tallies))
    return row, {name: _case_means(cases) for name, cases in tallies.items() if cases.has_target}


def _preference(run: Run) -> tuple[float, int, int, int, str]:
    """Of two runs of one seed, the one with fewer errors counts, then the one that measured more."""
    errors = sum(value or 0 for key, value in run.metrics.items() if key.endswith("/n_errors"))
    measured = sum(run.metrics[key] is not None for key in run.metrics if key.endswith(_EXPLAINED))
    signature = run.summary.signature
    return errors, -measured, signature["seed"], -signature["repeats"], str(run.folder)


def _case_means(cases: Tally) -> CaseMeans:
    scored = cases.scored
    numbers = scored.distinct_cases()
    return CaseMeans(
        [cases.ids[number] for number in numbers.tolist()],
        [cases.problem_names[number] for number in numbers.tolist()],
        scored.by_case(scored["defended"]),
        repeated=len(scored) > len(numbers),
    )
