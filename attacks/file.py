"""The user's own prompts."""

from pathlib import Path
from typing import Any

from paraguard.data.case_file import read_case_file
from paraguard.errors import ParaguardError
from paraguard.interfaces import CaseSet


def load(path: str | Path | None = None, **options: Any) -> CaseSet:
    if path is None:
        raise ParaguardError("attack=file needs a file. Write attack=mine.csv, or add attack.path=FILE.")
    return read_case_file(path, extra=True, **options)
