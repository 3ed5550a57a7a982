"""What the local translation models share: sentences in, greedy translations out, and nothing dropped."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.backends.local import batches
from paraguard.backends.local.backend import LocalBackend
from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.vocabulary import END, UNKNOWN, FastVocabulary, Vocabulary
from paraguard.backends.timing import Pace, translation_pace
from paraguard.errors import ParaguardError
from paraguard.text.typography import plain_typography

MOST_TOKENS = 512  # in a sentence or its translation; these models were trained on no more
GROWTH, SLACK = 4, 24  # a translation with more than GROWTH x tokens + SLACK has fallen into a loop
BATCH_TOKENS = 4096
AGAINST_LOOPS = {"no_repeat_ngram_size": 3, "suppress_sequences": [[UNKNOWN]]}  # for a second try


@dataclass
class _Passage:
    """Text that the model can read, within a sentence."""

    source: Tokens
    prefix: Tokens
    limit: int
    written: Tokens = field(default_factory=list)

    def write(self, step: Any) -> bool:
        self.written.append(step.token)
        return len(self.written) >= self.limit


class LocalTranslator(LocalBackend, TranslatorBackend):
    engine_class = "Translator"
    by_sentence = True
    mixes_pairs = True
    max_characters = 400

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return FastVocabulary(self.checkpoint)

    @abstractmethod
    def language_tags(self) -> dict[str, str]:
        """What the model calls each language, by canonical code."""

    @abstractmethod
    def frame(self, text: str, source: str, target: str) -> tuple[Tokens, Tokens]:
        """The model's input, and the tokens that its output starts with. The languages come as tags."""

    @cached_property
    def _tags(self) -> dict[str, str]:
        if not (tags := self.language_tags()):
            raise ParaguardError(
                f"The tokenizer of {self.checkpoint.name} has no language tokens of {type(self).__name__}. "
                "Check translator.model."
            )
        return tags

    def prepared(self, text: str) -> str:
        return plain_typography(text)

    async def languages(self) -> Collection[str]:
        return await self.in_turn(lambda: list(self._tags))

    async def pace(self) -> Pace:
        return await translation_pace(self)

    async def translate(self, requests: Sequence[TranslationRequest]) -> Sequence[str]:
        return await self.in_turn(self._translate, requests)

    def _translate(self, requests: Sequence[TranslationRequest]) -> list[str]:
        sentences = [self._parts(request) for request in requests]
        passages = [part for parts in sentences for part in parts if isinstance(part, _Passage)]
        passages = [passage for passage in passages if len(passage.source) <= MOST_TOKENS]
        self._decode(passages)
        self._decode([passage for passage in passages if not self._text(passage)], **AGAINST_LOOPS)
        return [self._joined(parts) for parts in sentences]

    def _parts(self, request: TranslationRequest) -> list[str | _Passage]:
        """What the model cannot read is copied through, and so is what holds no letter."""
        for language in (request.source, request.target):
            if language not in self._tags:
                raise ParaguardError(f"{self.checkpoint.name} does not translate the language {language}.")
        text = "".join(map(self._readable, unicodedata.normalize("NFC", request.text)))
        foreign = [
            *self.vocabulary.reserved_in(text),
            *(c for c in set(text) if not self.vocabulary.knows(c)),
        ]
        pattern = "|".join(map(re.escape, sorted(foreign, key=len, reverse=True)))
        pieces = re.split(rf"(\s*(?:(?:{pattern})\s*)+)", text) if foreign else [text]
        parts: list[str | _Passage] = []
        for number, piece in enumerate(pieces):
            if number % 2 or not any(map(str.isalpha, piece)):
                parts.append(piece)
            else:
                source, prefix = self.frame(piece, self._tags[request.source], self._tags[request.target])
                parts.append(_Passage(source, prefix, min(MOST_TOKENS, GROWTH * len(source) + SLACK)))
        return parts

    def _readable(self, character: str) -> str:
        """A letter whose accent the model lacks goes in without it, rather than break its word in two."""
        if self.vocabulary.knows(character):
            return character
        if not character.isalpha():
            return plain_typography(character)  # nothing, for a joiner
        base = unicodedata.normalize("NFD", character)[0]
        return base if base.isascii() else character

    def _decode(self, passages: list[_Passage], **options: Any) -> None:
        def decode(engine: Any, batch: list[_Passage]) -> None:
            for passage in batch:
                passage.written.clear()
            engine.translate_batch(
                [passage.source for passage in batch],
                [passage.prefix for passage in batch],
                beam_size=1,
                max_input_length=0,
                min_decoding_length=0,
                max_decoding_length=MOST_TOKENS,
                end_token=END,
                callback=self.watcher([passage.write for passage in batch]),
                **options,
            )

        sources = [passage.source for passage in passages]
        self.run_batches(decode, passages, batches.by_length(sources, BATCH_TOKENS, self.layout.workers))

    def _text(self, passage: _Passage) -> str:
        """Nothing, unless the model came to an end by itself."""
        return self.vocabulary.decode(passage.written).strip() if passage.written[-1:] == [END] else ""

    def _joined(self, parts: list[str | _Passage]) -> str:
        """Nothing, which leaves the case unscored, if a passage was too long, unfinished or lost."""
        texts = [part if isinstance(part, str) else self._text(part) or None for part in parts]
        return "" if None in texts else "".join(filter(None, texts))
