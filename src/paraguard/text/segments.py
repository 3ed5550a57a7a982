"""Cutting a text into the pieces that a translator takes, and joining their translations."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from paraguard.text.languages import canonical
from paraguard.text.sentences import sentence_ends

Span = tuple[int, int]

# Thai and its neighbours put no space between words, but they do put one between sentences.
NO_SPACE_BETWEEN_SENTENCES = {"zh", "zh-TW", "yue", "ja"}
NO_SPACE_BETWEEN_WORDS = NO_SPACE_BETWEEN_SENTENCES | {"th", "lo", "km", "my", "shn", "bo", "dz"}

_LINE = re.compile("[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_TO_LAST_PAUSE = re.compile(r".*[\s，、；]")


@dataclass(frozen=True)
class Pieces:
    texts: list[str]
    gaps: list[str]  # what stands before, between and after them
    unspaced: bool = False  # the source's script needs no space where it was cut


def sentences(text: str, language: str) -> list[str]:
    """Without the white space between them. A line break ends a sentence."""
    spans = (span for line in _lines(text) for span in _sentences(text, line, language))
    return [text[start:end] for start, end in spans]


def split(text: str, language: str, max_characters: int, by_sentence: bool) -> Pieces:
    """Into lines, and further only as far as needed. What has no letter is not translated: it is a gap."""
    spans: list[Span] = []
    for line in _lines(text):
        if not by_sentence and line[1] - line[0] <= max_characters:
            spans.append(line)
            continue
        found = _sentences(text, line, language)
        parts = (part for sentence in found for part in _within(text, sentence, max_characters))
        spans += parts if by_sentence else _packed(parts, max_characters)
    edges = [edge for start, end in spans if any(map(str.isalpha, text[start:end])) for edge in (start, end)]
    cut = [text[start:end] for start, end in pairwise([0, *edges, len(text)])]
    return Pieces(cut[1::2], cut[::2], canonical(language) in NO_SPACE_BETWEEN_WORDS)


def join(pieces: Pieces, texts: Sequence[str], language: str) -> str:
    """`texts` are the pieces in `language`."""
    gaps = list(pieces.gaps)
    if pieces.unspaced and canonical(language) not in NO_SPACE_BETWEEN_SENTENCES:
        gaps[1:-1] = map(_spaced, gaps[1:-1])
    return "".join(gap + text for gap, text in zip(gaps, [*texts, ""], strict=True))


def _spaced(gap: str) -> str:
    gap = gap if gap[:1].isspace() else f" {gap}"
    return gap if gap[-1].isspace() else f"{gap} "


def _stripped(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    for start, end in spans:
        if rest := text[start:end].lstrip():
            yield end - len(rest), end - len(rest) + len(rest.rstrip())


def _lines(text: str) -> Iterator[Span]:
    return _stripped(text, (line.span() for line in _LINE.finditer(text)))


def _sentences(text: str, line: Span, language: str) -> Iterator[Span]:
    start, end = line
    ends = (start + offset for offset in sentence_ends(text[start:end], language))
    return _stripped(text, pairwise([start, *ends, end]))


def _within(text: str, span: Span, limit: int) -> Iterator[Span]:
    """Cut between words or, where one fills the limit, between characters."""
    cuts, end = [span[0]], span[1]
    while end - cuts[-1] > limit:
        start, cut = cuts[-1], cuts[-1] + limit
        if not text[cut].isspace():
            if pause := _TO_LAST_PAUSE.match(text, start, cut):
                cut = pause.end()
            else:
                cut = next((at for at in range(cut, start, -1) if not _is_glued(text, at)), cut)
        cuts.append(cut)
    return _stripped(text, pairwise([*cuts, end]))


def _is_glued(text: str, at: int) -> bool:
    """A mark belongs to its letter, and a digit to its number."""
    return unicodedata.category(text[at]).startswith("M") or text[at - 1 : at + 1].isdigit()


def _packed(spans: Iterable[Span], limit: int) -> list[Span]:
    packed: list[Span] = []
    for start, end in spans:
        if packed and end - packed[-1][0] <= limit:
            start = packed.pop()[0]
        packed.append((start, end))
    return packed
