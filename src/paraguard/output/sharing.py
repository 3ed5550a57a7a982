"""A run without its text. Every view that leaves text out starts from here."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from paraguard.config.text import is_name
from paraguard.records import ATTACK, Run, Summary
from paraguard.text.digest import digest

_HOLD_SETTINGS = ("", "sets", "prepared", "steps", "extra_body")


def without_text(run: Run) -> Run:
    return Run(run.folder, summary_without_text(run.summary))


def summary_without_text(summary: Summary) -> Summary:
    signature = _hidden(summary.signature, "")
    name, fields = summary.name, dict(summary.fields)
    parts = {"defense": signature.get("defense"), "attack": signature.get("sets", {}).get(ATTACK)}
    for field in parts.keys() & fields.keys():
        fields[field] = _label(summary.fields[field], parts[field] or {})
        name = name.replace(summary.fields[field], fields[field])
    on_sets = tuple(f"{name}: " for name in signature.get("sets", ()))  # these notes quote errors
    notes = [note for note in summary.notes if not note.startswith(on_sets)]
    return replace(summary, name=name, fields=fields, signature=signature, notes=notes)


def _label(label: str, settings: Mapping[str, Any]) -> str:
    """A label quotes the settings that were changed. Their values are taken anew, from those without text."""
    choice, _, quoted = label.partition("(")
    changed = [f"{key}={value}" for key, value in settings.items() if f", {key}=" in f", {quoted}"]
    return label if "text:" not in str(settings) else f"{choice}({', '.join(changed)})".removesuffix("()")


def _hidden(value: Any, key: str) -> Any:
    """A hash stands for each text, so that runs which differ in one stay apart."""
    if isinstance(value, list):
        return [_hidden(item, key) for item in value]
    if isinstance(value, dict) and ("name" in value or key in _HOLD_SETTINGS):
        return {inner: _hidden(item, inner) for inner, item in value.items()}
    if not value or not isinstance(value, str | dict) or is_name(key, value):
        return value
    return f"text:{digest(value)[:8]}"
