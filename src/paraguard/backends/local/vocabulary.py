"""Between text and a translation model's tokens."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cache

from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.backends.local.convert import INSTALL_EXTRA
from paraguard.backends.local.tokenizer import load_tokenizer
from paraguard.errors import ParaguardError

END, UNKNOWN, SPACE = "</s>", "<unk>", "▁"
MADLAD_TAG = re.compile(r"<2\w+>")  # reserved, though its tokenizer does not mark them so


class Vocabulary(ABC):
    def __init__(self, reserved: Iterable[str]) -> None:
        self.reserved = frozenset(reserved)  # language tags and other tokens that are not text
        self.knows = cache(self._knows)

    def _knows(self, character: str) -> bool:
        """An invisible one may be dropped: Persian's joiners stand within words."""
        tokens = self.encode(character)
        dropped = not "".join(tokens).strip(SPACE) and character.isprintable() and character != " "
        return UNKNOWN not in tokens and not dropped

    @abstractmethod
    def encode(self, text: str) -> Tokens:
        """With no start or end token."""

    @abstractmethod
    def _decode(self, tokens: Tokens) -> str: ...

    def decode(self, tokens: Tokens) -> str:
        return self._decode([token for token in tokens if token not in self.reserved])

    def reserved_in(self, text: str) -> list[str]:
        return [token for token in self.reserved if token in text]


class FastVocabulary(Vocabulary):
    """From tokenizer.json."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tokenizer = tokenizer = load_tokenizer(checkpoint.path("tokenizer.json"))
        added = [token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special]
        tags = filter(MADLAD_TAG.fullmatch, tokenizer.get_vocab())
        super().__init__([END, UNKNOWN, *added, *tags])

    def encode(self, text: str) -> Tokens:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [self._tokenizer.id_to_token(id) or UNKNOWN for id in ids]

    def _decode(self, tokens: Tokens) -> str:
        ids = map(self._tokenizer.token_to_id, tokens)
        return str(self._tokenizer.decode([id for id in ids if id is not None]))


class SentencePieceVocabulary(Vocabulary):
    """M2M100's: a SentencePiece model, of whose pieces the translator knows those in vocab.json."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        try:
            from sentencepiece import SentencePieceProcessor
        except ImportError:
            raise ParaguardError(f"{checkpoint.name} needs sentencepiece: {INSTALL_EXTRA}") from None
        self._pieces = SentencePieceProcessor(model_file=str(checkpoint.path("sentencepiece.bpe.model")))
        self._known = set(json.loads(checkpoint.path("vocab.json").read_bytes()))
        tags = [
            tag
            for file in ("special_tokens_map.json", "tokenizer_config.json")
            for key in ("additional_special_tokens", "extra_special_tokens")
            for tag in checkpoint.settings(file).get(key) or ()
        ]
        super().__init__([END, UNKNOWN, "<s>", "<pad>", *tags])

    def encode(self, text: str) -> Tokens:
        pieces = self._pieces.encode(text, out_type=str)
        spelled = [token for piece in pieces for token in ([piece] if piece in self._known else piece)]
        return [token if token in self._known else UNKNOWN for token in spelled]

    def _decode(self, tokens: Tokens) -> str:
        return "".join(token for token in tokens if token in self._known).replace(SPACE, " ")
