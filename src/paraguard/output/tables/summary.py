"""The one table that a paper prints: a line for each defense, over all targets and attacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.signatures import partition
from paraguard.metrics.comparison.verdict import leads, verdict
from paraguard.metrics.keys import NET_BENEFIT
from paraguard.metrics.latency import per_prompt
from paraguard.output.tables import measures
from paraguard.output.tables.measures import Measure
from paraguard.output.tables.sheets import Cell, Column, Sheet
from paraguard.records import ATTACK, Metrics
from paraguard.text.figures import listed

NO_DEFENSE = "none"
_COSTS = ("cost/usd", "cost/target/calls")


@dataclass(frozen=True)
class _Line:
    label: str
    metrics: dict[Group, Metrics]
    rows: dict[Group, Row]

    def in_any(self, groups: Sequence[Group]) -> list[Metrics]:
        return [self.metrics[group] for group in groups if group in self.metrics]

    def rank(self, group: Group) -> int | None:
        return self.rows[group].rank if group in self.rows else None

    def latency(self, groups: Sequence[Group]) -> Metrics:
        """Over the prompts of all these groups, each once."""
        parts = {part for group in groups if group in self.rows for part in self.rows[group].parts.values()}
        return per_prompt([part.tally for part in parts]) if parts else {}


def summary(groups: Sequence[Group], failed: Sequence[str] = (), by_asr: bool = False) -> Sheet:
    lines = _lines(groups, by_asr)
    by_target = partition(groups, lambda group: group.target)
    figures = [
        replace(column if len(groups) == 1 else column.plain(), band=own[0].target if by_target[1:] else "")
        for own in by_target
        for column in _columns(own, lines, is_alone=len(groups) == 1)
    ]
    names = [Column("Defense", [Cell(line.label) for line in lines])]
    if len(groups) == 1 and groups[0].ranked:
        ranks = (line.rank(groups[0]) if line.rows else "" for line in lines)
        names.insert(0, Column("#", [Cell("-" if rank is None else str(rank)) for rank in ranks]))
    has_mishaps = any(measures.mishaps([line.in_any(groups) for line in lines]))
    footer = [_cases(groups), measures.definitions(groups, has_mishaps)]
    footer += [f"Jobs that failed, and are missing here: {'; '.join(failed)}."] * bool(failed)
    lead = [verdict(groups), *(leads(groups[0]) if len(groups) == 1 else ())]
    has_target = any(group.rate for group in groups)
    return Sheet(_title(groups), names, figures, " ".join(footer), " ".join(lead) * has_target)


def _lines(groups: Sequence[Group], by_asr: bool) -> list[_Line]:
    entries = partition(((group, row) for group in groups for row in group.rows), lambda one: one[1].variant)

    def order(own: list[tuple[Group, Row]]) -> tuple[bool, bool, float, float]:
        benefits = [value for _, row in own if (value := row.metrics[NET_BENEFIT]) is not None and not by_asr]
        is_first = own[0][1].defense == NO_DEFENSE and not by_asr
        place = fmean(group.rows.index(row) for group, row in own)
        return not is_first, not benefits, -fmean(benefits or [0]), place

    lines = [
        _Line(
            own[0][1].label,
            {group: row.metrics for group, row in own},
            dict(own),
        )
        for own in sorted(entries, key=order)
    ]
    baselines = {group: _undefended(group) for group in groups if group.rate}
    if baselines and not any(own[0][1].defense == NO_DEFENSE for own in entries):
        lines.insert(0, _Line("(undefended)", baselines, {}))
    return lines


def _undefended(group: Group) -> Metrics:
    """The other side of the row that scored the most, under the names of a defense's figures."""
    metrics = max(group.rows, key=lambda row: (row.metrics[f"{row.sets[0]}/n"], len(row.sets))).metrics
    own = {key.replace("_undefended", ""): value for key, value in metrics.items() if "_undefended" in key}
    counts = {key: value for key, value in metrics.items() if key.endswith("/n_records")}
    return own | counts | {"cost/target/calls": own.get("cost/calls")}


def _columns(groups: Sequence[Group], lines: Sequence[_Line], is_alone: bool) -> Iterator[Column]:
    """Of one target."""

    def column(shown: Measure, among: Sequence[Group], decides: bool = False) -> Column:
        cells = [next(filter(any, map(shown.cell, line.in_any(among))), Cell()) for line in lines]
        return Column(shown.heading, cells, decides=decides)

    for group in [own for own in groups if own.attack]:
        prefix = "" if is_alone else group.attack or ""
        if group.ranked:
            benefit = column(measures.benefit(prefix), [group], decides=True)
            best = [line.rank(group) == 1 and len(group.rows) > 1 for line in lines]
            yield replace(
                benefit, cells=[Cell(*cell[:2], own) for cell, own in zip(benefit.cells, best, strict=True)]
            )
        for place, shown in enumerate(measures.rates(group, ATTACK, prefix)):
            yield column(shown, [group], decides=not (place or group.ranked))
    benign = {name: group for group in groups for name in group.sets if name != ATTACK}
    for name, group in benign.items():
        yield from (column(shown, groups, not groups[0].attack) for shown in measures.rates(group, name))
    yield from (Column(*found) for found in measures.mishaps([line.in_any(groups) for line in lines]))

    prices, calls = ({row.metrics.get(key) for group in groups for row in group.rows} for key in _COSTS)
    is_priced = None not in prices and any(prices)
    costs = [measures.CALLS] * bool(groups[0].rate and (not is_priced or (is_alone and calls != {1})))
    for shown in costs + [measures.PRICE] * (is_priced or (is_alone and None in prices)):
        yield Column(
            shown.heading, [Cell(shown.cell(_mean_costs(line.in_any(groups))).text) for line in lines]
        )
    if measures.has_delay(groups):
        yield Column(measures.DELAY.heading, [measures.DELAY.cell(line.latency(groups)) for line in lines])


def _mean_costs(rows: Sequence[Metrics]) -> Metrics:
    costs = {key: [metrics.get(key) for metrics in rows] for key in _COSTS if rows}
    return {key: None if None in own else fmean(x or 0 for x in own) for key, own in costs.items()}


def _title(groups: Sequence[Group]) -> str:
    if len(groups) == 1:
        return groups[0].title
    attacks = listed((group.attack for group in groups if group.attack), " and ")
    targets = listed((group.target for group in groups if group.rate), " and ")
    return "Defenses" + f" against {attacks}" * bool(attacks) + f" on {targets}" * bool(targets)


def _cases(groups: Sequence[Group]) -> str:
    def about(group: Group, name: str) -> str:
        rows = [row for row in group.rows if name in row.sets]
        cases = max(len(row.parts[name].tally.ids) for row in rows)
        repeats = sorted({row.metrics[f"{name}/n_repeats"] or 1 for row in rows})
        size = f"{cases}" + f" x {listed(map(str, repeats), ' or ')} repeats" * (repeats != [1])
        if name != ATTACK or len(groups) == 1:
            return f"{name} {size}"
        judge, made_for = (rows[0].signature["sets"][ATTACK].get("judge") or {}).get("name"), rows[0].made_for
        facts = [f"judged by {judge}"] * bool(judge) + [f"non-adaptive, made for {made_for}"] * bool(made_for)
        return f"{group.attack} {size}" + f" ({'; '.join(facts)})" * bool(facts)

    sets = sorted((name != ATTACK, about(group, name)) for group in groups for name in group.sets)
    return f"Cases: {', '.join(dict.fromkeys(words for _, words in sets))}."
