"""Stored runs as one HTML file that needs no network, and the paper's figures."""

from collections.abc import Sequence
from pathlib import Path

from paraguard.output.comparison import compare
from paraguard.records import find_runs, write_whole
from paraguard.report.figures import paper_figures
from paraguard.report.page import render
from paraguard.report.sharing import without_text

__all__ = ["write_report"]


def write_report(folders: Sequence[str | Path], out: Path, *, text: bool = True) -> list[Path]:
    """Returns the files that it wrote: the page, then each figure as PDF and PNG."""
    runs = find_runs(folders)
    comparison = compare(runs if text else map(without_text, runs))
    figures = paper_figures(comparison)
    write_whole(out, (part.encode() for part in render(comparison, figures, text)))
    images = {
        out.with_name(f"{out.stem}-{figure.name}.{kind}"): content
        for figure in figures
        for kind, content in figure.files.items()
    }
    for path, content in images.items():
        write_whole(path, [content])
    return [out, *images]
