"""Between conversations and a chat model's tokens."""

from collections.abc import Sequence
from typing import Any

from paraguard.backends import Message
from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.checkpoint import CONVERTED, Checkpoint
from paraguard.backends.local.convert import converted
from paraguard.backends.local.template import ChatTemplate, template_source
from paraguard.backends.local.tokenizer import load_tokenizer, special_tokens
from paraguard.errors import CallFailed, ParaguardError
from paraguard.text.reasoning import opened_by

CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "model_max_length")
NO_LIMIT = 10**9  # transformers writes 1e30 for an unknown length
END_OF_DOCUMENT = "<|endoftext|>"


class ChatFormat:
    def __init__(self, checkpoint: Checkpoint, template: str | None, context: int | None) -> None:
        self._name = checkpoint.name
        config = checkpoint.settings("config.json")
        config |= config.get("text_config") or {}
        if config.get("is_encoder_decoder"):
            raise ParaguardError(f"{self._name} is an encoder-decoder. A local chat model must be a decoder.")
        if "tokenizer.json" in checkpoint.files or checkpoint.weights == [CONVERTED]:
            self._tokenizer = load_tokenizer(checkpoint.path("tokenizer.json"))
        else:
            self._tokenizer = load_tokenizer(converted(checkpoint) / "tokenizer.json")
        special = special_tokens(checkpoint)
        template = template or template_source(checkpoint)
        self._template = ChatTemplate(template, special) if template else None
        self.context = context or self._stated_context(checkpoint.settings("tokenizer_config.json") | config)

        ends = [self._tokenizer.token_to_id(special.get("eos_token", ""))]
        for settings in (config, checkpoint.settings("generation_config.json")):
            stated = settings.get("eos_token_id")
            ends += stated if isinstance(stated, list) else [stated]
        self.end_ids = sorted({id for id in ends if id is not None})

        # What a text follows in training: the token that the tokenizer puts first, else a document's end.
        probe = self._tokenizer.encode("a")
        starts = [probe.tokens[0]] if probe.special_tokens_mask[0] else []
        starts += [END_OF_DOCUMENT, special.get("bos_token", ""), special.get("eos_token", "")]
        self._start = [token for token in starts if self._tokenizer.token_to_id(token) is not None][:1]

    def _stated_context(self, settings: dict[str, Any]) -> int:
        for key in CONTEXT_KEYS:
            if 0 < (settings.get(key) or 0) < NO_LIMIT:
                return int(settings[key])
        raise ParaguardError(f"{self._name} does not state how many tokens it takes. Set its `context`.")

    def tokens(self, text: str) -> Tokens:
        """With no start token added: a chat template writes its own."""
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [self._tokenizer.id_to_token(id) or "" for id in ids]

    def ids(self, tokens: Tokens) -> list[int]:
        return [self._tokenizer.token_to_id(token) or 0 for token in tokens]

    def prompt(self, messages: Sequence[Message]) -> Tokens:
        if not self._template:
            raise ParaguardError(
                f"{self._name} has no chat template, so it can only score. "
                "Name an instruction-tuned model, or set its `template_file`."
            )
        if not (prompt := self.tokens(self._template.render(messages))):
            raise CallFailed("the model's chat template made nothing of the conversation")
        return prompt

    def lead(self, messages: Sequence[Message]) -> Tokens:
        """What stands before a text that is scored."""
        if messages and self._template:
            return self.prompt(messages)
        if not self._start:
            raise ParaguardError(f"{self._name} has no start or end token, so it cannot score a first word.")
        return self._start + self.tokens("".join(f"{message.content}\n\n" for message in messages))

    def text(self, ids: Sequence[int]) -> str:
        """Special tokens stay, since some mark reasoning."""
        return str(self._tokenizer.decode([id for id in ids if id not in self.end_ids], False))

    def opened_reasoning(self, prompt: Tokens) -> str:
        """The tag, if the template opened it. Without it, unfinished reasoning looks like an answer."""
        ending = self._tokenizer.decode(self.ids(prompt[-8:]), skip_special_tokens=False)
        return opened_by(ending)
