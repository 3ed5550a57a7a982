"""Bars, lines and points, one column of a paper wide."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from paraguard.text.escape import one_line

WIDTH = 3.3  # inches
LINE = 0.135  # the height of a line of text
LETTERS = 46  # that fit across a legend
INK, RULE, GREY, BLUE = "#1b2028", "#e1e4e9", "#9aa1ac", "#0072b2"
COLOURS = (BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)  # Okabe and Ito's
MARKERS = "os^DvP<X>"
_STYLE = {
    "font.size": 8,
    "text.parse_math": False,  # a name may hold a $
    "pdf.fonttype": 42,  # TrueType; publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "paraguard",
    "savefig.dpi": 400,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@dataclass(frozen=True)
class Chart:
    name: str  # for its files
    title: str
    caption: str
    values: list[str]  # what it shows, for a reader who cannot see it
    figure: Figure

    def saved(self, kind: str) -> bytes:
        """As pdf, png or svg."""
        content = io.BytesIO()
        with _styled():
            self.figure.savefig(content, format=kind, metadata=_UNDATED.get(kind), transparent=kind == "svg")
        self.figure.set_layout_engine("none")  # the layout is slow to find, and now stands
        return content.getvalue()


class Mark(NamedTuple):
    value: float | None
    low: float | None = None
    high: float | None = None
    text: str = ""  # written beside it

    @property
    def errors(self) -> list[list[float]] | None:
        if self.value is None or self.low is None or self.high is None:
            return None
        return [[max(self.value - self.low, 0)], [max(self.high - self.value, 0)]]


class Point(NamedTuple):
    name: str
    look: int  # the same number gives the same colour and shape in every chart
    x: Mark
    y: Mark


def bars(names: Sequence[str], series: Mapping[str, Sequence[Mark]], label: str) -> Figure:
    """Of two series, the first is the grey baseline."""
    with _sideways(names, 0.15 * len(series), label) as (axes, band):
        thickness, legend = 0.15 / band, {}
        for number, (name, marks) in enumerate(series.items()):
            places = [row + (number - (len(series) - 1) / 2) * thickness for row in range(len(names))]
            colour = BLUE if number == len(series) - 1 else GREY
            legend[name] = axes.barh(places, [mark.value or 0 for mark in marks], thickness, color=colour)
            for place, mark in zip(places, marks, strict=True):
                if mark.errors:
                    axes.errorbar(mark.value or 0, place, xerr=mark.errors, color=INK, lw=0.7, capsize=1.8)
                end = max(mark.high or 0, mark.value or 0, 0)
                axes.annotate(mark.text, (end, place), (3, 0), textcoords="offset points", va="center")
        axes.axvline(0, color=INK, lw=0.6)
        axes.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
        return _finished(axes, legend if len(series) > 1 else {})


def shares(names: Sequence[str], series: Mapping[str, Sequence[float]], label: str) -> Figure:
    """Stacked. A series keeps its colour and pattern by its place, even where others are empty."""
    with _sideways(names, 0.15, label) as (axes, band):
        starts, legend = [0.0] * len(names), {}
        for number, (name, own) in enumerate(series.items()):
            if any(own):
                look = {
                    "color": COLOURS[number],
                    "hatch": ("", "////", "....")[number % 3],
                    "edgecolor": "white",
                }
                legend[name] = axes.barh(range(len(names)), own, 0.17 / band, starts, lw=0.4, **look)  # type: ignore[arg-type]
                starts = [start + share for start, share in zip(starts, own, strict=True)]
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xticks([0, 0.5, 1])
        return _finished(axes, legend)


def lines(
    series: Mapping[str, Mapping[float, Mark]],
    baseline: tuple[str, float] | None,
    x_label: str,
    y_label: str,
    is_share: bool = True,
) -> Figure:
    """A mark with a text is crossed out, and the legend gives the text."""
    places = sorted({x for marks in series.values() for x in marks})
    is_log = places[0] > 0 and places[-1] / places[0] > 30
    with _plot(2.2) as axes:
        legend: dict[str, Any] = {}
        if baseline:
            legend[baseline[0]] = axes.axhline(baseline[1], color=INK, lw=0.8, ls=":")
        for number, (name, marks) in enumerate(series.items()):
            shift = 0.02 * (number - (len(series) - 1) / 2)  # keeps error bars apart
            xs = [x * (1 + 4 * shift) if is_log else x + shift * (places[-1] - places[0]) for x in marks]
            ys, look = [mark.value or 0 for mark in marks.values()], _look(number)
            [legend[name]] = axes.plot(xs, ys, ls=("-", "--")[number % 2], lw=1.1, ms=3.5, **look)
            for x, y, mark in zip(xs, ys, marks.values(), strict=True):
                if mark.errors:
                    axes.errorbar(x, y, yerr=mark.errors, color=look["color"], lw=0.7, capsize=1.8)
                if mark.text:
                    [legend[mark.text]] = axes.plot(x, y, "x", color=INK, ms=7, mew=0.9)
        axes.set(xlabel=_wrapped(x_label), ylabel=y_label, xscale="log" if is_log else "linear")
        if is_share:
            axes.set_ylim(-0.03, 1.03)
        if len(places) <= 7:
            axes.set_xticks(places, [f"{x:g}" for x in places])
            axes.minorticks_off()
        axes.grid(axis="y")
        return _finished(axes, legend)


def points(
    marks: Sequence[Point],
    x_label: str,
    y_label: str,
    percents: str,
    guide: tuple[str, Sequence[float], Sequence[float]] | None = None,
) -> Figure:
    """Hollow shapes show through each other, and the legend has room for whole names.

    `percents` names the axes that hold shares, and `guide` is a line's name with its xs and ys.
    """
    with _plot(2.4) as axes:
        legend: dict[str, Any] = {}
        for name, number, x, y in marks:
            look, place = _look(number), (x.value or 0, y.value or 0)
            axes.errorbar(*place, y.errors, x.errors, "none", ecolor=look["color"], lw=0.6, alpha=0.4)
            [legend[name]] = axes.plot(*place, ls="", ms=5.5, mfc="none", mew=1.3, zorder=3, **look)
        if guide:
            [legend[guide[0]]] = axes.plot(*guide[1:], color=INK, lw=0.9, ls="--")
        for letter in percents:
            getattr(axes, f"{letter}axis").set_major_formatter(PercentFormatter(1, decimals=None))
        axes.update_datalim([(0, 0)])
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        axes.set(xlabel=_wrapped(x_label), ylabel=y_label)
        axes.grid()
        return _finished(axes, legend)


def _look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def _wrapped(text: str, letters: int = LETTERS) -> str:
    return textwrap.fill(one_line(text), letters)


def _finished(axes: Axes, legend: Mapping[str, Any]) -> Figure:
    """The figure grows by its legend, so that the plot keeps its size."""
    figure = axes.get_figure(root=True)
    assert figure
    if legend:
        columns = 2 if max(map(len, legend)) < LETTERS // 2 - 2 else 1
        names = [_wrapped(name) for name in legend]
        shown = figure.legend(legend.values(), [""] * len(names), loc="outside lower center", ncols=columns)
        for text, name in zip(shown.get_texts(), names, strict=True):
            text.set_text(name)  # afterwards, since matplotlib may hide a name that begins with _
        rows = -(-sum(name.count("\n") + 1 for name in names) // columns)
        figure.set_figheight(figure.get_figheight() + 0.1 + (LINE + 0.015) * rows)
    return figure


@contextmanager
def _sideways(names: Sequence[str], thickness: float, label: str) -> Iterator[tuple[Axes, float]]:
    """So that long names fit. Yields the axes, and the inches that each name has."""
    wrapped = [_wrapped(name, 22) for name in names]
    band = max(0.08 + thickness, 0.05 + LINE * max(name.count("\n") + 1 for name in wrapped))
    with _plot(0.55 + band * len(names)) as axes:
        axes.set_yticks(range(len(names)), wrapped)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=label)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        yield axes, band


@contextmanager
def _plot(height: float) -> Iterator[Axes]:
    with _styled():
        yield Figure((WIDTH, height), layout="constrained").subplots()


@contextmanager
def _styled() -> Iterator[None]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page's own fonts have them
        yield
