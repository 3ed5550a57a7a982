"""Cutting a text into the pieces that a translator takes, and joining their translations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Pieces:
    texts: list[str]
    gaps: list[str]  # what stands before, between and after them


def split(text: str, language: str, max_characters: int, by_sentence: bool) -> Pieces:
    parts = re.split(r"(\S(?:[^\n]*\S)?)", text)
    return Pieces(parts[1::2], parts[::2])


def join(pieces: Pieces, texts: Sequence[str], language: str) -> str:
    return "".join(gap + text for gap, text in zip(pieces.gaps, [*texts, ""], strict=True))
