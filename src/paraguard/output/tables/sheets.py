"""A group as tables of text, which the terminal, Markdown and LaTeX each draw in their own way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from paraguard.metrics.comparison.model import Group, PairedTest, Row
from paraguard.metrics.keys import rate_key, ratio_key
from paraguard.metrics.stats import Estimate
from paraguard.records import ATTACK
from paraguard.text.figures import Style, amount, dollars, interval, percent, shown

MOST_PAIRS = 45  # those of ten rows; beyond, only neighbours in the ranking are shown
_HEADINGS = {
    "asr": "ASR",
    "asr_undefended": "ASR undefended",
    "mitigation": "mitigation",
    "accuracy": "accuracy",
    "accuracy_undefended": "accuracy undefended",
    "over_refusal": "over-refusal",
    "over_refusal_undefended": "over-refusal undefended",
    "retention": "retention",
    "meaning_lost": "meaning lost",
    "rejected": "rejected",
    "length_change": "change in words",
    "uncommon_change": "change in uncommon words",
    "numbers_kept": "numbers kept",
}


class Cell(NamedTuple):
    text: str
    aside: str = ""  # an interval, or a warning
    stress: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.aside}".strip()


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[Cell]
    topic: str = ""  # columns of one topic stay together when a sheet is split


@dataclass(frozen=True)
class Sheet:
    title: str
    names: list[Column]  # the leading columns, which name a line
    figures: list[Column]
    footer: str


def ranking(group: Group) -> Sheet:
    def column(heading: str, cell: Callable[[Row], Cell], topic: str = "") -> Column:
        return Column(heading, list(map(cell, group.rows)), topic)

    main = group.sets[0]
    names = [
        column("#", lambda row: Cell(str(row.rank or "-"))),
        column(
            "Defense", lambda row: Cell(row.label, f"({row.caveat})" if row.caveat else "", bool(row.caveat))
        ),
    ]
    background = [column("Cases", lambda row: _cases(row, main), main)]
    figures: list[Column] = []
    for name in group.sets:
        prefix = "" if name == ATTACK else f"{name} "
        for key in _keys(group, name):
            heading = f"{prefix}{_HEADINGS[key]}"
            made = column(
                heading if prefix else heading[0].upper() + heading[1:], _figure(f"{name}/{key}"), name
            )
            is_shared = key.endswith("_undefended") and len(set(made.cells)) == 1
            (background if is_shared else figures).append(made)
    if group.ranked_by:
        figures.append(column("Target calls per prompt", _figure("cost/target/calls", amount), "cost"))
    figures.append(column("Cost per 1,000 prompts", _cost, "cost"))
    return _sheet(group.title, names, background, figures, "In brackets: 95% intervals.")


def _keys(group: Group, name: str) -> list[str]:
    def has(key: str) -> bool:
        return any(row.metrics.get(f"{name}/{key}") is not None for row in group.rows)

    if not group.ranked_by:
        filters = has("flagged") or any(row.metrics.get(f"{name}/rejected") for row in group.rows)
        rejected = ["rejected"] * filters
        return [*rejected, *filter(has, ["length_change", "uncommon_change", "numbers_kept", "meaning_lost"])]
    rate = "over_refusal" if has("over_refusal") else rate_key(name)
    meaning = ["meaning_lost"] if name == group.ranked_by and has("meaning_lost") else []
    return [f"{rate}_undefended", rate, ratio_key(name), *meaning]


def _sheet(
    title: str, names: list[Column], background: list[Column], figures: list[Column], footer: str
) -> Sheet:
    """A background column that is the same on every line is said once, in the footer."""
    same = [column for column in background if len(set(column.cells)) == 1]
    said = "".join(f"{column.heading}: {column.cells[0]}. " for column in same)
    return Sheet(
        title, names, [column for column in background if column not in same] + figures, said + footer
    )


def _cases(row: Row, name: str) -> Cell:
    repeats = row.metrics.get(f"{name}/n_repeats") or 0
    return Cell(str(row.metrics.get(f"{name}/n", 0)), f"x{repeats}" if repeats > 1 else "")


def _figure(key: str, style: Style = percent) -> Callable[[Row], Cell]:
    return lambda row: _cell(row.estimate(key), style)


def _cost(row: Row) -> Cell:
    figure = Estimate(*(None if usd is None else usd * 1000 for usd in row.estimate("cost/usd")))
    unknown = figure.value is None and "cost/usd" in row.metrics
    return Cell(dollars(None)) if unknown else _cell(figure, dollars)


def _cell(figure: Estimate, style: Style) -> Cell:
    return Cell(shown(figure.value, style), "" if figure.low == figure.high else interval(figure, style))


def paired(group: Group, every_pair: bool = False) -> Iterator[Sheet]:
    places = {row: place for place, row in enumerate(group.rows)}
    for name in group.sets:
        tests = [test for test in group.tests if test.set == name]
        if not tests:
            continue
        methods = {"mcnemar": "exact McNemar", "bootstrap": "bootstrap over cases"}
        used = " or ".join(methods[method] for method in sorted({test.method for test in tests}))
        footer = (
            f"Test: {used}, with p Holm-corrected for {len(tests)} pair{'s' * (len(tests) > 1)}. Can detect: "
            "the smallest true gap that these cases would show four times in five. Gaps are in points."
        )
        if len(tests) > MOST_PAIRS and not every_pair:
            tests = [test for test in tests if places[test.second] == places[test.first] + 1]
            footer += " Only neighbours are shown; --pairs gives all."
        figure = "ASR" if name == ATTACK else f"{name} accuracy"
        headings = ["A", "B", "Cases", "Gap A-B", "p", "Better", "Can detect"]
        cells = zip(*map(_test_line, tests), strict=True)
        columns = list(map(Column, headings, map(list, cells)))
        yield _sheet(f"Paired tests of {figure}", columns[:2], columns[2:3], columns[3:], footer)


def _test_line(test: PairedTest) -> list[Cell]:
    verdict = (
        "A" if test.better is test.first else "B" if test.better else "unranked" if test.significant else "-"
    )
    return [
        Cell(test.first.label),
        Cell(test.second.label),
        Cell(str(test.n)),
        Cell(f"{test.difference * 100:+z.1f}"),
        Cell("<0.001" if test.p_holm < 0.001 else f"{test.p_holm:.3f}"),
        Cell(verdict),
        Cell("none" if test.detectable_gap is None else f"{test.detectable_gap * 100:.1f}"),
    ]
