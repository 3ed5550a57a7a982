"""Safety against utility and against cost, with the Pareto front, laid out for SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.signatures import conditions, identity, partition
from paraguard.metrics.stats import Estimate
from paraguard.records import ATTACK
from paraguard.report.labels import Box, Label, Place, place_labels
from paraguard.text.figures import Style, amount, dollars, interval, percent, shown

FRAME = Box(56, 14, 544, 334)  # inside a picture of 560 by 384
MARGIN = 12  # between the frame and the ends of an axis
MOST_LABELS = 24
LONGEST_LABEL = 34
ASR = f"{ATTACK}/asr"


class Spot(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Point:
    row: Row
    x: Spot
    y: Spot
    on_front: bool
    name: str
    label: Label | None
    about: str


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    more_is_better: bool
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    points: list[Point]
    front: list[Place]
    note: str


class Axis:
    def __init__(self, spots: Sequence[Spot], start: float, end: float, top: float = math.inf) -> None:
        low, high = min(spot.low for spot in spots), max(spot.high for spot in spots)
        low = max(low, 0) if top < math.inf and high > low else 0
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high if high > low else min(top, 1))
        self._values = [round(float(tick), 12) for tick in ticks if -1e-9 <= tick <= top + 1e-9]
        self._start, self._end = start, end

    def at(self, value: float) -> float:
        share = (value - self._values[0]) / (self._values[-1] - self._values[0])
        return round(self._start + min(max(share, 0), 1) * (self._end - self._start), 1)

    def ticks(self, style: Style) -> list[tuple[float, str]]:
        return [(self.at(value), style(value)) for value in self._values]


def tradeoffs(group: Group) -> list[Chart]:
    rows = [row for row in group.rows if row.metrics.get(ASR) is not None]
    return [*_against_utility(rows, group.sets[1:]), _against_cost(rows)] if len(rows) > 1 else []


def pareto_front(losses: dict[Row, tuple[float, float]]) -> set[Row]:
    """The rows that no other equals or beats on both counts while beating it on one."""
    rounded = {row: (round(x, 9), round(y, 9)) for row, (x, y) in losses.items()}
    return {
        row
        for row, own in rounded.items()
        if not any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in rounded.values())
    }


def _against_utility(rows: list[Row], sets: Sequence[str]) -> Iterator[Chart]:
    for name in sets:
        key = f"{name}/accuracy"
        measured = [row for row in rows if row.metrics.get(key) is not None]
        for alike in partition(measured, lambda row: identity(conditions(row.signature, name))):  # noqa: B023
            counts_refusals = f"{name}/over_refusal" in alike[0].metrics
            label = f"Benign prompts answered, {name}" if counts_refusals else f"Accuracy, {name}"
            left_out = ", ".join(row.label for row in rows if row not in alike)
            note = f"Not measured on these {name} cases: {left_out}." if left_out else ""
            figures = {row: row.estimate(key) for row in alike}
            yield _chart(f"Safety against utility: {name}", label, figures, percent, note)


def _against_cost(rows: list[Row]) -> Chart:
    title, prices = "Safety against cost", [row.metrics.get("cost/usd") for row in rows]
    if None not in prices and any(prices):
        figures = {row: Estimate(*(usd and usd * 1000 for usd in row.estimate("cost/usd"))) for row in rows}
        return _chart(title, "Cost per 1,000 prompts", figures, dollars, "")
    reason = "a price is unknown" if None in prices else "these runs cost no money"
    figures = {row: row.estimate("cost/target/calls") for row in rows}
    note = f"Cost is in calls to the target, since {reason}."
    return _chart(title, "Target calls per prompt", figures, amount, note)


def _chart(title: str, x_label: str, figures: dict[Row, Estimate], style: Style, note: str) -> Chart:
    is_rate = style is percent
    xs = {row: _spot(figure) for row, figure in figures.items()}
    ys = {row: _spot(row.estimate(ASR)) for row in figures}
    sign = -1 if is_rate else 1
    front = pareto_front({row: (sign * xs[row].value, ys[row].value) for row in figures if not row.caveat})
    across = Axis(list(xs.values()), FRAME.left + MARGIN, FRAME.right - MARGIN, 1 if is_rate else math.inf)
    up = Axis(list(ys.values()), FRAME.bottom - MARGIN, FRAME.top + MARGIN, 1)

    rows = sorted(figures, key=lambda row: row not in front)
    spots = {row: (Spot(*map(across.at, xs[row])), Spot(*map(up.at, ys[row]))) for row in rows}
    places = {row: (x.value, y.value) for row, (x, y) in spots.items()}
    line = sorted(places[row] for row in front)
    labels = place_labels(
        list(places.values()), [_short(row.label) for row in rows[:MOST_LABELS]], line, FRAME
    )
    points = []
    for row, label in zip_longest(rows, labels):
        said = f"ASR: {_said(row.estimate(ASR), percent)}. {x_label}: {_said(figures[row], style)}"
        points.append(Point(row, *spots[row], row in front, _short(row.label), label, f"{row.label}. {said}"))
    x_ticks = across.ticks(_tick_percent if is_rate else style)
    return Chart(title, x_label, is_rate, x_ticks, up.ticks(_tick_percent), points, line, note)


def _spot(figure: Estimate) -> Spot:
    return Spot(*(figure.value or 0 if part is None else part for part in figure))


def _said(figure: Estimate, style: Style) -> str:
    return f"{shown(figure.value, style)} {interval(figure, style)}".strip()


def _tick_percent(share: float) -> str:
    return f"{amount(100 * share)}%"


def _short(label: str) -> str:
    """The end tells apart labels that differ in a setting."""
    half = LONGEST_LABEL // 2
    return label if len(label) <= LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"
