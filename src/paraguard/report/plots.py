"""Bar and line plots, one column of a paper wide."""

import io
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 3.3  # inches
GREY, BLUE, VERMILION = "#a9afb8", "#0072b2", "#d55e00"
COLOURS = (BLUE, VERMILION, "#009e73", "#cc79a7", "#e69f00", "#000000")  # Okabe and Ito's
MARKERS = "os^Dv<"
_STYLE = {
    "font.size": 7.5,
    "text.parse_math": False,  # a name may hold a $
    "pdf.fonttype": 42,  # TrueType; publishers refuse Type 3
    "savefig.dpi": 400,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e4e6ea",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
}

Files = dict[str, bytes]  # by suffix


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


def bars(names: Sequence[str], series: Mapping[str, Sequence[Mark]], label: str) -> Files:
    """Sideways, so that long names fit. Of two series, the first is the grey baseline."""
    wrapped = [textwrap.fill(name, 20, max_lines=5, placeholder="…") for name in names]
    band = max(0.1 + 0.15 * len(series), 0.05 + 0.125 * max(name.count("\n") + 1 for name in wrapped))
    thickness = 0.15 / band
    with _plot(0.55 + 0.2 * (len(series) > 1) + band * len(names)) as (axes, save):
        for number, (name, marks) in enumerate(series.items()):
            places = [row + (number - (len(series) - 1) / 2) * thickness for row in range(len(names))]
            colour = BLUE if number == len(series) - 1 else GREY
            axes.barh(places, [mark.value or 0 for mark in marks], thickness, color=colour, label=name)
            for place, mark in zip(places, marks, strict=True):
                if mark.errors:
                    axes.errorbar(
                        mark.value or 0, place, xerr=mark.errors, color="black", lw=0.7, capsize=1.8
                    )
                end = max(mark.high or 0, mark.value or 0, 0)
                axes.annotate(
                    mark.text, (end, place), (3, 0), textcoords="offset points", va="center", size=6.5
                )
        axes.set_yticks(range(len(names)), wrapped)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(axis="y", length=0)
        axes.axvline(0, color="black", lw=0.6)
        axes.spines["left"].set_visible(False)
        axes.set_xlabel(label)
        if len(series) > 1:
            _legend(axes, columns=len(series))
        return save()


def lines(series: Mapping[str, Mapping[int, Mark]], baseline: float, x_label: str, y_label: str) -> Files:
    """Rates over whole numbers. A mark with a text is crossed out, and the legend gives the text."""
    with _plot(2.3 + 0.14 * len(series)) as (axes, save):
        axes.axhline(baseline, color="#555b65", lw=0.8, ls=":", label="Undefended")
        for number, (name, marks) in enumerate(series.items()):
            colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
            shift = 0.1 * (number - (len(series) - 1) / 2)  # keeps error bars apart
            xs, ys = [x + shift for x in marks], [mark.value or 0 for mark in marks.values()]
            axes.plot(xs, ys, marker + ("-", "--")[number % 2], color=colour, lw=1.1, ms=3.5, label=name)
            for x, y, mark in zip(xs, ys, marks.values(), strict=True):
                if mark.errors:
                    axes.errorbar(x, y, yerr=mark.errors, color=colour, lw=0.7, capsize=1.8)
                if mark.text:
                    axes.plot(x, y, "x", color="black", ms=7, mew=0.9, label=mark.text)
        axes.set(xlabel=x_label, ylabel=y_label, ylim=(-0.03, 1.03))
        axes.set_xticks(sorted({x for marks in series.values() for x in marks}))
        axes.grid(axis="y")
        _legend(axes, columns=1)
        return save()


def _legend(axes: Axes, columns: int) -> None:
    handles, labels = axes.get_legend_handles_labels()
    entries = {textwrap.fill(label, 50 // columns): one for one, label in zip(handles, labels, strict=True)}
    axes.figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns)


@contextmanager
def _plot(height: float) -> Iterator[tuple[Axes, Callable[[], Files]]]:
    def saved(kind: str) -> bytes:
        content = io.BytesIO()
        figure.savefig(content, format=kind, metadata={"CreationDate": None} if kind == "pdf" else None)
        return content.getvalue()

    with style.context(["default", _STYLE]):
        figure = Figure((WIDTH, height), layout="constrained")
        yield figure.subplots(), lambda: {kind: saved(kind) for kind in ("pdf", "png")}
