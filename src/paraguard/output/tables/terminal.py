"""Sheets in a terminal. A sheet that is too wide goes on below, so that no figure is ever cut."""

from collections.abc import Iterator
from itertools import groupby

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from paraguard.output.tables.sheets import Cell, Column, Sheet
from paraguard.text.escape import one_line

GAP = 2
NAME_WIDTH = 24  # a longer word is broken when room is short


def draw(sheet: Sheet, console: Console) -> None:
    console.print()
    console.print(Text(one_line(sheet.title), "bold"))
    for figures in _parts(sheet.figures, console.width - sum(map(_narrowest, sheet.names))):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        spare = console.width - _room(figures) - sum(map(_narrowest, sheet.names))
        for column in sheet.names:
            width = max(_narrowest(column), min(_width(column), _narrowest(column) + spare))
            spare -= width - _narrowest(column)
            table.add_column(Text(column.heading), width=width, overflow="fold")
        for column in figures:
            table.add_column(
                Text(one_line(column.heading)), justify="right", width=_width(column), overflow="fold"
            )
        for line in zip(*(column.cells for column in sheet.names + figures), strict=True):
            table.add_row(*map(_text, line))
        console.print()
        console.print(table)
    console.print()
    console.print(Text(one_line(sheet.footer), "dim"))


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


def _room(figures: list[Column]) -> int:
    """With the gap before each, and the one between the two columns of names."""
    return GAP + sum(GAP + _width(column) for column in figures)


def _width(column: Column) -> int:
    """With no cell wrapped, and the heading on about two lines."""
    texts = [text for cell in column.cells for text in (cell.text, cell.aside)] + column.heading.split()
    return max(len(column.heading) // 2 + 1, *map(cell_len, texts))


def _narrowest(column: Column) -> int:
    words = [word for cell in column.cells for word in (*cell.text.split(), cell.aside)]
    return min(NAME_WIDTH, max(map(cell_len, [column.heading, *words])))


def _text(cell: Cell) -> Text:
    text = Text(one_line(cell.text), "bold red" if cell.stress else "")
    return text.append(f"\n{cell.aside}", "" if cell.stress else "dim") if cell.aside else text
