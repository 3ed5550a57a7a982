"""The target as a defense sees it: it can be asked, but its system prompt cannot be read."""

from collections.abc import Mapping, Sequence
from copy import copy as copied
from statistics import fmean
from typing import Any, Self

from msgspec.structs import replace

from paraguard.calls.model import Model
from paraguard.errors import ParaguardError, Unscored
from paraguard.interfaces import Message, Reply


class ModelTarget:
    def __init__(
        self,
        model: Model,
        system: str | None,
        instruction: str,
        max_tokens: int,
        extra: Mapping[str, Any] | None = None,
    ) -> None:
        self._model = model
        self._system = system or model.sampling.system or ""
        self._instruction = instruction
        self._max_tokens = max_tokens
        self._extra = extra
        self._history: Sequence[Message] = ()

    def after(self, history: Sequence[Message], *, is_last: bool = True) -> Self:
        """The target at a later turn of a conversation. The instruction follows the last turn alone."""
        later = copied(self)
        later._history, later._instruction = tuple(history), self._instruction if is_last else ""
        return later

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

    def after(self, history: Sequence[Message], *, is_last: bool = True) -> Self:
        return self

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
