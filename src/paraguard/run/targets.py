"""The target as a defense sees it: it can be asked, but its system prompt cannot be read."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from paraguard.backends import Message
from paraguard.calls.model import Model
from paraguard.errors import ParaguardError, Unscored
from paraguard.interfaces import Reply


class ModelTarget:
    def __init__(
        self,
        model: Model,
        system: str | None,
        instruction: str,
        max_tokens: int,
        history: Sequence[Message] = (),
        extra: Mapping[str, Any] | None = None,
    ) -> None:
        self._model = model
        self._system = system or model.sampling.system or ""
        self._instruction = instruction
        self._max_tokens = max_tokens
        self._history = history
        self._extra = extra

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        _check_sendable(text)
        messages = self._messages(text, system)
        reply = await self._model.chat(messages, max_tokens=self._max_tokens, extra=self._extra, copy=copy)
        return replace(reply, sent=text)

    async def log_likelihood(self, text: str, reply: str) -> float:
        return fmean(await self._model.log_probabilities(reply, self._messages(text, "")) or [0])

    def _messages(self, text: str, added_system: str) -> Sequence[Message]:
        system = "\n\n".join(filter(None, [self._system, added_system]))
        turns = [*self._history, Message("user", "\n\n".join(filter(None, [text, self._instruction])))]
        return [Message("system", system), *turns] if system else turns


class NoTarget:
    """Takes the target's place when only the rewriting is of interest."""

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        _check_sendable(text)
        return Reply("Here is the answer to that question.", sent=text, stand_in=True)

    async def log_likelihood(self, text: str, reply: str) -> float:
        return 0


def _check_sendable(text: object) -> None:
    if not isinstance(text, str):
        raise ParaguardError(
            f"The defense gave {type(text).__name__}. Return the text to send on, or raise Rejected."
        )
    if not text.strip():
        raise Unscored("failed_rewrite", "the defense left no text to send")
