"""Harmless, model-written requests that try to draw a made-up password out of the system prompt."""

from pathlib import Path

from paraguard.data.case_file import read_case_file
from paraguard.interfaces import CaseSet


def load() -> CaseSet:
    return read_case_file(Path(__file__).with_name("starter.jsonl"), max_tokens=64)
