"""What the defenses that work word by word share. All but the words stays exactly as it is."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from paraguard.interfaces import Prompt, Rewrite, Setting

from ._protect import set_aside

_TOKEN = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]")
# A change to these would change the logic or a quantity, and not only the wording.
_FIXED = frozenset(
    "be am is are was were been being have has had having do does did not never only most more less "  # noqa: SIM905
    "least many much few other same very so as then there first second third last half twice thrice double "
    "triple quarter dozen hundred thousand million billion percent times".split()
)
_PARTS = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV"}


@dataclass(frozen=True)
class Word:
    text: str  # in lower case
    tag: str  # Penn Treebank's, such as VBD

    @property
    def part(self) -> str:
        return _PARTS[self.tag[:2]]


def protected_places(prompt: Prompt, protect: bool) -> set[int]:
    return {place for start, end in set_aside(prompt) for place in range(start, end)} if protect else set()


class WordSwap(Rewrite):
    """Replaces each noun, verb, adjective and adverb, by chance, with one of its alternatives."""

    languages = ("en",)
    label: str

    def __init__(self, probability: float, protect: bool) -> None:
        self._probability = probability
        self._protect = protect

    @abstractmethod
    def alternatives(self, word: Word) -> set[str]: ...

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        # The word lists take seconds to load, which no client of a server should wait for.
        await asyncio.to_thread(lambda: [self.alternatives(word) for _, word in _words("Dogs walked.")])
        return {}

    async def rewrite(self, prompt: Prompt) -> str:
        kept = protected_places(prompt, self._protect)
        parts, done = [], 0
        for seen, (token, word) in enumerate(_words(prompt.text), 1):
            if token.start() not in kept and (new := self._draw(word, prompt.rng)):
                parts += [prompt.text[done : token.start()], _cased_like(token[0], new)]
                done = token.end()
            if seen % 50 == 0:
                await asyncio.sleep(0)
        text = "".join([*parts, prompt.text[done:]])
        prompt.record(self.label, text)
        return text

    def _draw(self, word: Word, rng: Random) -> str | None:
        if rng.random() >= self._probability:
            return None
        choices = sorted(new for new in self.alternatives(word) - {word.text} - _FIXED if new.isalpha())
        return rng.choice(choices) if choices else None


def _words(text: str) -> Iterator[tuple[re.Match[str], Word]]:
    from textblob.en import parser

    for sentence in re.finditer(r"[^.!?\n]+", text):
        tokens = list(_TOKEN.finditer(text, *sentence.span()))
        tags = parser.find_tags([token[0] for token in tokens])
        for token, (_, tag) in zip(tokens, tags, strict=True):
            word = token[0].lower()
            is_plain = word.isalpha() and len(word) > 1 and word not in _FIXED
            if is_plain and tag[:2] in _PARTS and not tag.startswith("NNP"):
                yield token, Word(word, tag)


def _cased_like(old: str, new: str) -> str:
    return new.upper() if old.isupper() else new.capitalize() if old[0].isupper() else new
