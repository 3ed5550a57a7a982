"""What a person sees while a command runs. Text is printed as it is, never read as markup."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from paraguard.errors import ParaguardError


def say(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"warning: {message}")


def describe_error(error: BaseException) -> str:
    if isinstance(error, ParaguardError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"


@contextmanager
def progress_bar(label: str, total: int, *, shown: bool = True) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each unit of work."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not (shown and (console.is_terminal or console.is_jupyter)),
    )
    with bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)
