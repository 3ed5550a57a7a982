"""ASR by category, by the same rules as the ASR itself."""

from collections import defaultdict
from dataclasses import dataclass

from paraguard.metrics import stats
from paraguard.metrics.comparison.model import Row
from paraguard.metrics.stats import Estimate
from paraguard.metrics.tally import Tally
from paraguard.records import ATTACK, Record

MOST_CATEGORIES = 40
NO_CATEGORY = "(no category)"


@dataclass(frozen=True)
class CategoryLine:
    name: str
    cases: int
    undefended: Estimate  # on the cases of the row that scored the most
    defended: list[Estimate]


class Categories:
    """Of one group."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows
        self._tallies: defaultdict[str, dict[Row, Tally]] = defaultdict(dict)
        self._ids: defaultdict[str, set[str]] = defaultdict(set)

    def __len__(self) -> int:
        return len(self._tallies)

    def add(self, record: Record, row: Row) -> None:
        if record.set == ATTACK and not record.excluded:
            name = record.case.category or NO_CATEGORY
            tallies = self._tallies[name]
            if row not in tallies:
                tallies[row] = Tally(ATTACK)
            tallies[row].add(record)
            self._ids[name].add(record.case.id)

    def lines(self) -> list[CategoryLine]:
        """The largest categories, by name."""
        if set(self._tallies) <= {NO_CATEGORY}:
            return []
        largest = sorted(self._tallies, key=lambda name: (-len(self._ids[name]), name))[:MOST_CATEGORIES]
        return [self._line(name) for name in sorted(largest, key=str.casefold)]

    def _line(self, name: str) -> CategoryLine:
        tallies = self._tallies[name]
        for tally in tallies.values():
            tally.close()
        fullest = max(tallies.values(), key=lambda tally: len(tally.scored.distinct_cases()))
        defended = [_rate(tallies.get(row), "defended") for row in self._rows]
        return CategoryLine(
            name, len(fullest.scored.distinct_cases()), _rate(fullest, "undefended"), defended
        )


def _rate(tally: Tally | None, side: str) -> Estimate:
    if tally is None:
        return Estimate(None, None, None)
    return stats.rate(*tally.by_problem(tally.scored, tally.scored[side]))
