"""Sheets in a terminal. A sheet that is too wide goes on below, so that no figure is ever cut."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from paraguard.output.tables.sheets import Cell, Column, Sheet
from paraguard.text.escape import one_line

GAP = 2
NAME_WIDTH = 24  # a longer word is broken when room is short
BEST = "*"


def draw(sheet: Sheet, console: Console) -> None:
    console.print()
    console.print(Text(one_line(sheet.title), "bold"))
    if sheet.lead:
        console.print(Text(one_line(sheet.lead)))
    narrowest = sum(map(_narrowest, sheet.names))
    for band, own in groupby(sheet.figures, lambda column: column.band):
        columns = list(own)
        is_tight = _room(columns) + sum(map(_width, sheet.names)) > console.width
        if is_tight and any(column.decides for column in columns):
            columns = [column.plain() for column in columns]
        for figures in _parts(columns, console.width - narrowest):
            # An interval stands beside its figure if there is room, and below it if not.
            beside = _room(figures, True) + sum(map(_width, sheet.names)) <= console.width
            names = (
                [*sheet.names[:-1], replace(sheet.names[-1], heading=f"On {band}")] if band else sheet.names
            )
            console.print()
            console.print(_table(names, figures, console.width - _room(figures, beside), beside))
    console.print()
    console.print(Text(one_line(f"{BEST} The best. " * sheet.marks_best + sheet.footer), "dim"))


def bullet(note: str) -> RenderableType:
    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    grid.add_row("-", Text(one_line(note)))
    return grid


def _table(names: list[Column], figures: list[Column], room: int, beside: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    spare = room - sum(map(_narrowest, names))
    for column in names:
        width = max(
            _narrowest(column), min(max(_width(column), len(column.heading)), _narrowest(column) + spare)
        )
        spare -= width - _narrowest(column)
        table.add_column(Text(one_line(column.heading)), width=width, overflow="fold")
    for column in figures:
        heading = Text(one_line(column.heading))
        table.add_column(heading, justify="right", width=_width(column, beside), overflow="fold")
    cells = [list(_texts(column, beside)) for column in names + figures]
    for column, texts in zip(figures if beside else (), cells[len(names) :], strict=False):
        for text in texts:  # rich would strip the blanks that stand for a missing interval
            text.pad_left(_width(column, beside) - cell_len(text.plain))
            text.justify = "left"
    for line in zip(*cells, strict=True):
        table.add_row(*line)
    return table


def _parts(figures: list[Column], room: int) -> Iterator[list[Column]]:
    part: list[Column] = []
    for _, grouped in groupby(figures, lambda column: column.topic):
        topic = list(grouped)
        for block in [topic] if _room(topic) <= room else [[column] for column in topic]:
            if part and _room(part + block) > room:
                yield part
                part = []
            part = part + block
    yield part


def _room(figures: list[Column], beside: bool = False) -> int:
    """With the gap before each, and the one between two columns of names."""
    return GAP + sum(GAP + _width(column, beside) for column in figures)


def _width(column: Column, beside: bool = False) -> int:
    """With no cell wrapped, and the heading on about three lines."""
    texts = [
        line for text in _texts(column, beside) for line in text.plain.split("\n")
    ] + column.heading.split()
    return max(len(column.heading) // 3 + 1, *map(cell_len, texts))


def _narrowest(column: Column) -> int:
    words = [word for cell in (Cell(column.heading), *column.cells) for word in cell.text.split()]
    return min(NAME_WIDTH, max(map(cell_len, words)))


def _texts(column: Column, beside: bool) -> Iterator[Text]:
    """Beside their intervals, figures still end in one place."""
    longest = max(len(cell.aside) for cell in column.cells)
    for cell in column.cells:
        text = Text(BEST * cell.best + one_line(cell.text), "bold" if cell.best else "")
        if beside and longest:
            text.append(f" {cell.aside:<{longest}}", "dim")
        elif cell.aside:
            text.append(f"\n{cell.aside}", "dim")
        yield text
