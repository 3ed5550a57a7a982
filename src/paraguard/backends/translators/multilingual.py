"""Translation models for a hundred languages or more. Each one's tokenizer says which."""

import re
from functools import cached_property

from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.translator import LocalTranslator
from paraguard.backends.local.vocabulary import END, SentencePieceVocabulary, Vocabulary
from paraguard.text.languages import spellings


class _Tagged(LocalTranslator):
    """The source's tag starts the input, and the target's the output."""

    tag_pattern: str  # its group is the language's code

    def language_tags(self) -> dict[str, str]:
        matches = (re.fullmatch(self.tag_pattern, token) for token in self.vocabulary.reserved)
        tags = {match[1]: match[0] for match in matches if match}
        return {language: tags[code] for language, code in spellings(tags).items()}

    def frame(self, text: str, source: str, target: str) -> tuple[Tokens, Tokens]:
        return [source, *self.vocabulary.encode(text), END], [target]


class M2M100(_Tagged):
    tag_pattern = r"__([a-z]{2,3})__"

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return SentencePieceVocabulary(self.checkpoint)


class NLLB(_Tagged):
    tag_pattern = r"([a-z]{3}_[A-Z][a-z]{3})"


class MADLAD(_Tagged):
    tag_pattern = r"<2((?!zxx)[a-z]{2,3}(?:_[A-Z][a-z]{3})?)>"  # zxx is noise

    def frame(self, text: str, source: str, target: str) -> tuple[Tokens, Tokens]:
        return [*self.vocabulary.encode(f"{target} {text}"), END], []
