"""Makes rows of the records, sorts them into groups that can fairly be ranked, and ranks them."""

from collections.abc import Iterator, Sequence

from paraguard.metrics import measure_tallies
from paraguard.metrics.benefit import benign_sets, net_benefit
from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.naming import name_groups, name_rows
from paraguard.metrics.comparison.parts import Part, parts_by_subject
from paraguard.metrics.comparison.pooling import Pool
from paraguard.metrics.comparison.signatures import identity, partition
from paraguard.metrics.keys import NET_BENEFIT, flat
from paraguard.metrics.tally import Tally
from paraguard.records import ATTACK


def group_rows(pools: Sequence[Pool]) -> list[Group]:
    rows = [row for parts in parts_by_subject(pools) for row in _rows(parts)]
    rows.sort(key=lambda row: identity(row.signature))
    name_rows(rows)
    groups = name_groups(partition(rows, lambda row: row.main.shared))
    for group in groups:
        _use_common_benign_sets(group)
        _rank(group)
    return sorted(groups, key=lambda group: (group.target, group.title))


def by_rate(group: Group) -> list[Row]:
    """By lowest ASR, or by highest accuracy where there is no attack."""
    sign = 1 if group.sets[0] == ATTACK else -1
    rates = {row: row.metrics.get(group.rate or "") for row in group.rows}
    return sorted(rates, key=lambda row: (rates[row] is None, sign * round(rates[row] or 0, 12), row.label))


def _rows(parts: Sequence[Part]) -> Iterator[Row]:
    """Utility does not depend on the attack, so each attack's row has every utility set."""
    benign = {part.shared.name: part for part in parts if part.shared.name != ATTACK}
    attacks = [{ATTACK: part} for part in parts if part.shared.name == ATTACK]
    for attack in attacks or [{}]:
        own = attack | dict(sorted(benign.items()))
        yield Row(own, *measure_tallies({name: part.tally for name, part in own.items()}))


def _use_common_benign_sets(group: Group) -> None:
    """No row gains by leaving out a utility set: net benefit rests on those that all have."""

    def tallies(row: Row, names: Sequence[str]) -> dict[str, Tally]:
        return {name: row.parts[name].tally for name in names}

    own = {row: sets for row in group.rows if (sets := benign_sets(tallies(row, row.sets)))}
    common = [name for name in group.sets if own and all(name in sets for sets in own.values())]
    for row, sets in own.items():
        if sets != common:
            row.metrics |= flat(NET_BENEFIT, net_benefit(tallies(row, [ATTACK, *common])))
    group.benign = common if group.has(NET_BENEFIT) else []


def _rank(group: Group) -> None:
    benefits = {row: value for row in by_rate(group) if (value := row.metrics[NET_BENEFIT]) is not None}
    for row, value in benefits.items():
        row.rank = 1 + sum(other > value for other in benefits.values())
    # Among equals, what does least comes first: a wall and no defense both score 0.
    ranked = sorted(benefits, key=lambda row: (row.rank, -(row.metrics[f"{ATTACK}/asr"] or 0), row.label))
    group.rows = ranked + [row for row in by_rate(group) if row not in benefits]
