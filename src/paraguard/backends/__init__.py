"""What a chat model or a translator implements. A backend only sends; the call layer does the rest.

A backend raises `Transient` or `RateLimited` to be tried again, `CallFailed` to give up on a request,
and `ParaguardError` to stop the run. It opens no connection and loads no weights until first asked.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from msgspec import Struct

from paraguard.interfaces import Message as Message
from paraguard.interfaces import Reply


class ChatRequest(Struct, frozen=True, omit_defaults=True):
    """What a chat model is asked. Its fields are the cache's key.

    Args:
        messages: The conversation.
        max_tokens: The limit of the reply.
        temperature: None is not sent.
        top_p: Likewise.
        seed: Set whenever the reply is sampled.
        extra: Further fields of an OpenAI request, such as `stop`.
        schema: Of a JSON reply. A backend that cannot hold to it ignores it.
    """

    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    extra: Mapping[str, Any] = {}
    schema: Mapping[str, Any] | None = None


def without_system_turn(messages: Sequence[Message]) -> tuple[Message, ...]:
    """For a model that takes none: the system prompt goes before the user's first text."""
    if len(messages) < 2 or (messages[0].role, messages[1].role) != ("system", "user"):
        return tuple(messages)
    return Message("user", f"{messages[0].content}\n\n{messages[1].content}"), *messages[2:]


class ScoreRequest(Struct, frozen=True):
    """Asks for the log-probability of each token of `text`: as a reply to `messages`, or with none, alone."""

    messages: tuple[Message, ...]
    text: str


class TranslationRequest(Struct, frozen=True):
    """What a translator is asked.

    Args:
        text: One line or less, with no white space around it.
        source: Its language, which is among those that the translator lists.
        target: The language to translate it into.
    """

    text: str
    source: str
    target: str


class Backend:
    batch_size = 1
    batch_characters = 10**9
    concurrency: int | None = None  # None: found from the service's answers
    timeout: float | None = None  # seconds that it waits for a server; it is sent what it can answer in that
    local = False  # runs on this machine, so it costs nothing

    @property
    def identity(self) -> Mapping[str, Any]:
        """All about this backend that can change an answer. It names the cache, so it holds no key."""
        return {}

    def require_key(self) -> None:
        """Raises `ParaguardError` if a key is missing. A job that the cache answers whole never asks."""

    async def close(self) -> None:
        """Frees connections and weights, as the job ends."""


class ChatBackend(Backend, ABC):
    """A chat model. Write `complete`, and set the attributes that differ."""

    shows_opened_reasoning = False  # where the chat template opens reasoning, the reply starts with that mark

    @abstractmethod
    async def complete(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        """A reply for each request, in order, with any reasoning left in its text.

        A block is `Reply("", "blocked")`, and a prompt beyond the context `Reply("", "too_long")`.

        Args:
            requests: Up to `batch_size` of them.
        """


@runtime_checkable
class NamesItsModel(Protocol):
    async def served_model(self) -> str | None:
        """What `Reply.model` would be now, found at no cost. None if the server is not there."""


@runtime_checkable
class GivesLikelihoods(Protocol):
    async def score(self, requests: Sequence[ScoreRequest]) -> Sequence[list[float] | None]:
        """None for a text beyond the model's context."""


class TranslatorBackend(Backend, ABC):
    """A translator. Write `languages` and `translate`, and set the attributes that differ."""

    max_characters = 4500  # a longer line is split at sentences
    by_sentence = False  # every line is split at sentences
    mixes_pairs = False  # one batch may hold several language pairs
    hub: str | None = None  # every translation must start or end in this language
    remember_languages = False  # cache the list, so that a service that adds a language changes no draw
    delegates = False  # works through a `Model`, whose calls already pass through the call layer

    def prepared(self, text: str) -> str:
        """The whole text as it is to be split and translated.

        Args:
            text: As the defense gave it.
        """
        return text

    @abstractmethod
    async def languages(self) -> Collection[str]:
        """Those it translates both from and to, as the codes of `paraguard.text.languages`."""

    @abstractmethod
    async def translate(self, requests: Sequence[TranslationRequest]) -> Sequence[str]:
        """A translation for each request, in order.

        Args:
            requests: Up to `batch_size` of them, for one language pair unless `mixes_pairs`.
        """
