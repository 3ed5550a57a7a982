"""A run without its text. Every view that leaves text out starts from here."""

import re
from collections.abc import Mapping
from typing import Any

from paraguard.config.text import is_name
from paraguard.metrics.comparison.signatures import hashed, outline, parts_of
from paraguard.records import ATTACK, Failure, Run, Summary

_HOLD_SETTINGS = ("", "sets", "prepared", "steps", "extra_body")
_NAME_A_MODEL = ("model", "served", "made_for")
_LOCAL_PATH = re.compile(r"(?:[/\\~.]|[A-Za-z]:[/\\]).*(?<=[/\\])([^/\\]+)[/\\]*")


def without_text(run: Run) -> Run:
    return Run(run.folder, summary_without_text(run.summary))


def summary_without_text(summary: Summary) -> Summary:
    """Only the fields that are named here are kept."""
    if not summary.has_text:
        return summary
    signature = _hidden(summary.signature, "")
    name, fields = summary.name, dict(summary.fields)
    parts = {"defense": signature.get("defense"), "attack": signature.get("sets", {}).get(ATTACK)}
    for field in parts.keys() & fields.keys():
        fields[field] = _label(summary.fields[field], parts[field] or {"name": "none"})
        name = name.replace(summary.fields[field], fields[field])
    notes = summary.general_notes
    models = {str(part.get(key)) for part in parts_of(summary.signature) for key in _NAME_A_MODEL}
    for model in sorted(models, reverse=True):  # a path before one that it begins with
        notes = [note.replace(model, _hidden(model, "model")) for note in notes]
    kept = ("format_version", "metrics", "spend", "experiment", "samples_sha256", "job")
    return Summary(
        name=name,
        fields=fields,
        signature=signature,
        notes=notes,
        **{key: getattr(summary, key) for key in kept},
    )


def failure_without_text(failure: Failure) -> Failure:
    """It has no signature, so its name loses every setting."""
    return Failure(re.sub(r"(?s)\(.*\)", "", failure.name), "", failure.job)


def _label(label: str, settings: Mapping[str, Any]) -> str:
    """The old label only picks the settings that were changed. Every word comes from those without text."""
    picked = [key for key in settings if f"({key}=" in label or f", {key}=" in label]
    changed = ", ".join(f"{key}={outline(settings[key]) or settings[key]}" for key in picked)
    return f"{settings['name']}({changed})".removesuffix("()")


def _hidden(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_hidden(item, key) for item in value]
    if isinstance(value, dict) and ("name" in value or key in _HOLD_SETTINGS):
        return {inner: _hidden(item, inner) for inner, item in value.items()}
    if not value or not isinstance(value, str | dict):
        return value
    if not is_name(key, value):
        return hashed(value)
    path = isinstance(value, str) and _LOCAL_PATH.fullmatch(value)
    return f"{hashed(value)}/{path[1]}" if path else value
