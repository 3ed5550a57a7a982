"""The folder of downloads and conversions, which several processes may fill at once."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from paraguard.errors import ParaguardError


def store() -> Path:
    return user_cache_path("paraguard") / "models"


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """The folder of that name in the store. `make` fills it, and it appears whole or not at all."""
    folder = store() / name
    if folder.exists():
        return folder
    partial = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
                partial.mkdir()
                try:
                    make(partial)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise ParaguardError(
            f"Could not write {folder}: {error}. Make room there, or set XDG_CACHE_HOME to another disk."
        ) from None
    return folder


def announce(work: str) -> None:
    print(f"{work} (first use only)...", file=sys.stderr, flush=True)
