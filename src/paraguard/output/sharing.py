"""A run without its text. Every view that leaves text out starts from here."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from paraguard.config.text import is_name
from paraguard.metrics.comparison.signatures import as_names, hashed, parts_of
from paraguard.records import ATTACK, Failure, Run, Summary

_HOLD_SETTINGS = ("", "sets", "prepared", "steps", "extra_body")
_NAME_A_MODEL = ("model", "served", "made_for")
_ON_A_HUB = re.compile(r"\w[\w.-]*/[\w.:@ -]+")  # the maker and the model
_ADDRESS = re.compile(r"https?://")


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
        fields[field] = _label(parts[field] or {"name": "none"}, summary.changed.get(field, []))
        name = name.replace(summary.fields[field], fields[field])
    notes = summary.general_notes
    models = {str(part.get(key)) for part in parts_of(summary.signature) for key in _NAME_A_MODEL}
    for model in sorted(models, reverse=True):  # a path before one that it begins with
        notes = [note.replace(model, _hidden(model, "model")) for note in notes]
    kept = (
        "format_version",
        "changed",
        "metrics",
        "spend",
        "experiment",
        "samples_sha256",
        "job",
        "marks_answers",
    )
    return Summary(
        name=name,
        fields=fields,
        signature=signature,
        notes=notes,
        general_notes=notes,
        **{key: getattr(summary, key) for key in kept},
    )


def failure_without_text(failure: Failure) -> Failure:
    return Failure(failure.name_without_settings, "", failure.job, failure.name_without_settings)


def _label(settings: Mapping[str, Any], keys: Sequence[str]) -> str:
    named = ", ".join(f"{key}={as_names(settings[key]) or settings[key]}" for key in keys if key in settings)
    return f"{settings['name']}({named})" if named else str(settings["name"])


def _hidden(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_hidden(item, key) for item in value]
    if isinstance(value, dict) and ("name" in value or key in _HOLD_SETTINGS):
        return {inner: _hidden(item, inner) for inner, item in value.items()}
    if not value or not isinstance(value, str | dict):
        return value
    if not is_name(key, value):
        return hashed(value)
    if isinstance(value, str) and _has_folders(key, value):
        return f"{hashed(value)}/{PureWindowsPath(value).name}"  # which knows both kinds of slash
    return value


def _has_folders(key: str, value: str) -> bool:
    is_on_a_hub = key in (*_NAME_A_MODEL, "tokenizer") and _ON_A_HUB.fullmatch(value)
    return bool({"/", "\\"} & set(value)) and not is_on_a_hub and not _ADDRESS.match(value)
