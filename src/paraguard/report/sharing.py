"""A signature can hold a system prompt, and labels and notices quote signatures."""

import re
from typing import Any

from msgspec.structs import replace

from paraguard.records import Run
from paraguard.text.digest import digest

_NAMES = ("name", "model", "made_for")
_TEXTS = re.compile("system|prompt|secret|instruction|goal|reply")


def without_text(run: Run) -> Run:
    signature = _hidden(run.summary.signature, "")
    on_sets = tuple(f"{name}: " for name in signature.get("sets", ()))  # these notes quote errors
    notes = [note for note in run.summary.notes if not note.startswith(on_sets)]
    return Run(run.folder, replace(run.summary, signature=signature, notes=notes))


def _hidden(value: Any, key: str) -> Any:
    """A hash stands for each text, so that runs which differ in one stay apart."""
    if isinstance(value, dict):
        return {inner: _hidden(item, inner) for inner, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, key) for item in value]
    if not isinstance(value, str) or not value or key in _NAMES:
        return value
    is_setting = re.fullmatch(r"[!-~]+", value) and not _TEXTS.search(key)
    return value if is_setting else f"text:{digest(value)[:8]}"
