"""Paired tests between the rows of a group: of net benefit, then of each set's rate."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paraguard.errors import ParaguardError
from paraguard.metrics import paired
from paraguard.metrics.comparison.model import Group, PairedTest, Row
from paraguard.metrics.keys import NET_BENEFIT
from paraguard.metrics.paired import Gaps
from paraguard.metrics.stats import ALPHA, Floats
from paraguard.metrics.tally import Columns, numbered
from paraguard.records import ATTACK

Pair = tuple[Row, Row]


class _Evidence(NamedTuple):
    n: int
    difference: float
    claims: list[list[Gaps]]  # the leader is ahead only if each holds; the first is the gap that was seen
    choices: int = 1  # how many such lists of claims the data could have picked


def paired_tests(group: Group, against: str | None = None) -> list[PairedTest]:
    """Of all pairs, or only of those with the defense that is named."""
    pairs: list[Pair] = list(combinations(group.rows, 2))
    if against is not None:
        pairs = [(own, row) for own in named(group.rows, against) for row in group.rows if row is not own]
    sets = {name: _Cases(name, group.rows) for name in group.sets if group.rate}
    tests = _family(NET_BENEFIT, pairs, partial(_benefit, sets, group.benign)) if group.ranked else []
    return tests + [test for name, cases in sets.items() for test in _family(name, pairs, cases.rates)]


def named(rows: Sequence[Row], name: str) -> list[Row]:
    found = [row for row in rows if row.label == name] or [row for row in rows if row.defense == name]
    if len(labels := dict.fromkeys(row.label for row in found)) > 1:
        raise ParaguardError(f"--against {name} could mean any of: {'; '.join(labels)}. Give one in full.")
    return found


def _family(name: str, pairs: Sequence[Pair], weigh: Callable[[Pair], _Evidence | None]) -> list[PairedTest]:
    found = {pair: evidence for pair in pairs if (evidence := weigh(pair))}
    these, like = (
        [min(1.0, own.choices * max(map(test, own.claims))) for own in found.values()]
        for test in (paired.on_these_prompts, paired.on_like_prompts)
    )
    tests = []
    for (pair, own), *p in zip(
        found.items(), these, paired.holm(these), like, paired.holm(like), strict=True
    ):
        gap = paired.detectable_gap(own.claims[0], ALPHA / len(found) / own.choices)  # Holm's strictest level
        difference = round(own.difference, 12) + 0.0
        tests.append(PairedTest(name, *pair, own.n, difference, p[0], p[1], p[2], p[3], p[1] <= ALPHA, gap))
    return tests


class _Cases:
    """One set's outcomes under each row, case by case. NaN where a row has none."""

    def __init__(self, name: str, rows: Sequence[Row]) -> None:
        tallies = {row: row.parts[name].tally for row in rows if name in row.parts}
        problem_of = {
            id_: of for own in tallies.values() for id_, of in zip(own.ids, own.problem_names, strict=True)
        }
        place = {id_: number for number, id_ in enumerate(sorted(problem_of))}
        self._problems = numbered(problem_of[id_] for id_ in place)
        self._repeats = {row: round(len(own.outcomes) / max(len(own.ids), 1)) for row, own in tallies.items()}

        def aligned(row: Row, table: Columns, side: str) -> Floats:
            means = np.full(len(place), np.nan)
            ids = tallies[row].ids
            means[[place[ids[case]] for case in table.distinct_cases().tolist()]] = table.by_case(table[side])
            return means

        self._rates = {row: aligned(row, own.scored, "defended") for row, own in tallies.items()}
        self._before = {
            row: aligned(row, own.charged, "undefended") for row, own in tallies.items() if row.rank
        }
        self._after = {row: aligned(row, tallies[row].charged, "defended") for row in self._before}

    def rates(self, pair: Pair) -> _Evidence | None:
        if not all(row in self._rates for row in pair):
            return None
        differences = self._rates[pair[0]] - self._rates[pair[1]]
        shared = ~np.isnan(differences)
        if not (n := int(shared.sum())):
            return None
        values = self._by_problem(differences, shared) / n
        return _Evidence(
            n, float(values.sum()), [[Gaps(values, 1 / len(values), self._fewest_repeats(pair))]]
        )

    def changes(self, pair: Pair) -> tuple[int, dict[Row, Gaps]] | None:
        """The cases that both have, and by how much each row changes the successes on them."""
        if not all(row in self._before for row in pair):
            return None
        shared = ~np.isnan(self._before[pair[0]] + self._before[pair[1]])
        before = {row: self._by_problem(self._before[row], shared) for row in pair}
        if not all(own.any() for own in before.values()):
            return None
        shares = sum(own / own.sum() for own in before.values()) / 2
        unit = shared.sum() / len(before[pair[0]]) / min(own.sum() for own in before.values())
        about = Gaps(np.empty(0), float(unit), self._fewest_repeats(pair), np.asarray(shares))
        return int(shared.sum()), {
            row: about._replace(values=(self._by_problem(self._after[row], shared) - own) / own.sum())
            for row, own in before.items()
        }

    def _by_problem(self, values: Floats, shared: NDArray[np.bool_]) -> Floats:
        problems = self._problems[shared]
        return np.asarray(np.bincount(problems, values[shared])[np.bincount(problems) > 0], dtype=float)

    def _fewest_repeats(self, pair: Pair) -> int:
        return max(1, min(self._repeats[row] for row in pair))


def _benefit(sets: dict[str, _Cases], benign: Sequence[str], pair: Pair) -> _Evidence | None:
    """The leader is better if, on each utility set, it is ahead of the other on that one's worst set."""
    found = {name: own for name in (ATTACK, *benign) if (own := sets[name].changes(pair))}
    if len(found) <= len(benign):
        return None
    changes = {name: own for name, (_, own) in found.items()}

    def worst_first(row: Row) -> list[str]:
        return sorted(benign, key=lambda name: changes[name][row].values.sum())

    def claim(ahead: Row, on: str, behind: Row, worst: str) -> Iterator[Gaps]:
        for name in dict.fromkeys((ATTACK, on, worst)):
            own, other = changes[name][ahead], changes[name][behind]
            values = own.values * (name in (ATTACK, on)) - other.values * (name in (ATTACK, worst))
            yield own._replace(values=-values if name == ATTACK else values)

    first, second = pair
    seen = claim(first, worst_first(first)[0], second, worst_first(second)[0])
    difference = float(sum(gaps.values.sum() for gaps in seen))
    leader, other = pair if difference >= 0 else (second, first)
    claims = [list(claim(leader, name, other, worst_first(other)[0])) for name in worst_first(leader)]
    return _Evidence(sum(n for n, _ in found.values()), difference, claims, len(benign))
