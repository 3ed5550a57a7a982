"""A paired test for each two rows of a group, set by set."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from paraguard.metrics import stats
from paraguard.metrics.comparison.model import Group, PairedTest, Row
from paraguard.metrics.comparison.pooling import CaseMeans, Pooled
from paraguard.metrics.comparison.signatures import conditions, identity, partition
from paraguard.metrics.tally import group_means, numbered


def paired_tests(group: Group, pooled: Pooled) -> list[PairedTest]:
    return [test for name in group.sets for test in _tests_on(name, group, pooled)]


def _tests_on(name: str, group: Group, pooled: Pooled) -> Iterator[PairedTest]:
    rows = [row for row in group.rows if name in pooled[row] and pooled[row][name].ids]
    for alike in partition(rows, lambda row: identity(conditions(row.signature, name))):
        yield from _family(name, {row: pooled[row][name] for row in alike})


def _family(name: str, cases: Mapping[Row, CaseMeans]) -> Iterator[PairedTest]:
    problem_of = {id_: of for own in cases.values() for id_, of in zip(own.ids, own.problems, strict=True)}
    place = {id_: number for number, id_ in enumerate(sorted(problem_of))}
    problems = numbered(problem_of[id_] for id_ in place)
    clustered = problems.max() + 1 < len(problems)
    means = {row: np.full(len(place), np.nan) for row in cases}
    for row, own in cases.items():
        means[row][[place[id_] for id_ in own.ids]] = own.means
    scored = {row: ~np.isnan(means[row]) for row in cases}
    pairs = [
        (first, second) for first, second in combinations(cases, 2) if (scored[first] & scored[second]).any()
    ]

    results = []
    for first, second in pairs:
        shared = scored[first] & scored[second]
        by_case = (means[first] - means[second])[shared]
        gaps, sizes = group_means(problems[shared], by_case) if clustered else (by_case, None)
        exact = not (clustered or cases[first].repeated or cases[second].repeated)
        if exact:
            p = stats.mcnemar(int(np.count_nonzero(gaps > 0)), int(np.count_nonzero(gaps < 0)))
        else:
            p = stats.paired_bootstrap(gaps, sizes)
        gap = stats.detectable_gap(gaps, sizes, stats.ALPHA / len(pairs))  # Holm's strictest level
        results.append((len(by_case), round(float(by_case.sum()) / len(by_case), 12), exact, p, gap))

    corrected = stats.holm([result[3] for result in results])
    for pair, (n, difference, exact, p, gap), p_holm in zip(pairs, results, corrected, strict=True):
        yield PairedTest(
            name,
            *pair,
            n,
            difference,
            "mcnemar" if exact else "bootstrap",
            p,
            p_holm,
            p_holm <= stats.ALPHA,
            gap,
        )
