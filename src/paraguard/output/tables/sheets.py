"""A table of text, which the terminal, Markdown, LaTeX and HTML each draw in their own way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from paraguard.metrics.stats import Estimate
from paraguard.text.figures import Style, interval, percent, shown


class Cell(NamedTuple):
    text: str = ""
    aside: str = ""  # an interval
    best: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.aside}".strip()


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[Cell]
    topic: str = ""  # columns of one topic stay together when a sheet is split
    band: str = ""  # a heading over several columns
    decides: bool = False  # if any column does, the others give up their intervals when room is short

    def plain(self) -> "Column":
        return self if self.decides else replace(self, cells=[cell._replace(aside="") for cell in self.cells])


@dataclass(frozen=True)
class Sheet:
    title: str
    names: list[Column]  # the leading columns, which name a line
    figures: list[Column]
    footer: str
    lead: str = ""  # what the table comes to

    @property
    def columns(self) -> list[Column]:
        return self.names + self.figures

    @property
    def marks_best(self) -> bool:
        return any(cell.best for column in self.figures for cell in column.cells)

    def lines(self) -> Iterator[tuple[Cell, ...]]:
        return zip(*(column.cells for column in self.columns), strict=True)

    def bands(self) -> list[tuple[str, int]]:
        """Each with the number of columns that it spans. Empty if there are none."""
        spans = [(band, len(list(own))) for band, own in groupby(column.band for column in self.columns)]
        return spans if spans[1:] else []


def figure_cell(figure: Estimate, style: Style = percent) -> Cell:
    return Cell(shown(figure.value, style), "" if figure.low == figure.high else interval(figure, style))
