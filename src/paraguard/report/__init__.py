"""Stored runs as one HTML file that needs no network, and each of its charts as a file."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from paraguard.output.comparison import compare
from paraguard.records import write_atomically
from paraguard.report.page import Page

__all__ = ["write_report"]


def write_report(
    folders: Sequence[str | PathLike[str]], out: str | Path, *, text: bool = True, **options: Any
) -> list[Path]:
    """Returns the files that it wrote: the page, then each chart as PDF and PNG.

    Args:
        folders: Runs, or folders with runs below them.
        out: The page. The charts are written beside it.
        text: If false, no prompt or reply is in any file.
        options: `against`, `labels` and `sort`, as for `paraguard.compare`.
    """
    out, page = Path(out), Page(compare(folders, text=text, **options), text)
    write_atomically(out, (part.encode(errors="replace") for part in page.render()), private=text)
    images = {out.with_name(f"{out.stem}-{name}"): content for name, content in page.images.items()}
    for path, content in images.items():
        write_atomically(path, [content])
    return [out, *images]
