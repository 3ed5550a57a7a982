"""Keeps users' text as text in the formats that would otherwise act on it."""

import re

# Apostrophes in front count too, so that escaping can be undone exactly.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as arguments of the line break before it.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)
# Brackets make a link only through what follows them, and intervals read better with theirs left alone.
_MARKDOWN = re.compile(r"[\\`*_<>|&~$#]|\](?=[(\[:])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def spreadsheet_cell(text: str) -> str:
    """A CSV cell that no spreadsheet runs as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet_cell(cell: str) -> str:
    """The text that `spreadsheet_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def one_line(text: str) -> str:
    """Without line breaks, or the control characters that steer a terminal."""
    return _CONTROL.sub(" ", text)


def latex(text: str) -> str:
    return one_line(text).translate(_LATEX)


def markdown(text: str) -> str:
    """For a table cell, or within a line."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))
