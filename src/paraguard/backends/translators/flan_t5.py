"""Flan-T5, an instruction-tuned model. Small enough for a demonstration, and no better than one."""

from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.translator import LocalTranslator
from paraguard.backends.local.vocabulary import END


class FlanT5(LocalTranslator):
    hub = "en"

    def language_tags(self) -> dict[str, str]:
        return {"de": "German", "en": "English", "es": "Spanish", "fr": "French"}

    def frame(self, text: str, source: str, target: str) -> tuple[Tokens, Tokens]:
        return [*self.vocabulary.encode(f"translate {source} to {target}: {text}"), END], []
