"""A chat model in a role, as defenses and judges get it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, cast

from msgspec import Meta, Struct
from msgspec.structs import replace

from paraguard.backends import ChatBackend, ChatRequest, GivesLikelihoods, Message, ScoreRequest
from paraguard.calls.channel import Channel
from paraguard.calls.layer import Service
from paraguard.calls.ledger import FREE, Price
from paraguard.calls.scope import current_scope
from paraguard.errors import Unscored
from paraguard.interfaces import Reply
from paraguard.records import Usage
from paraguard.text.digest import digest
from paraguard.text.reasoning import without_reasoning

CHARACTERS_PER_TOKEN = 4  # for dry runs, and for servers that report no usage
FRAMING_TOKENS = 32  # more than any chat template adds to a message


class Sampling(Struct, frozen=True):
    temperature: Annotated[float, Meta(ge=0)] | None = 0.0  # None: the model takes none
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None  # None: what fits the task
    system: str | None = None  # a target's system prompt, for cases that bring none


class Model:
    def __init__(self, service: Service, role: str, price: Price = FREE, **sampling: Any) -> None:
        self.role = role
        self.sampling = Sampling(**sampling)
        self.gives_likelihoods = isinstance(service.backend, GivesLikelihoods)
        self._chat = _Chat(service, role, price)
        self._scores = _Scores(service, role, price)

    async def chat(
        self,
        messages: Sequence[Message],
        *,
        max_tokens: int = 512,
        temperature: float | None = None,
        top_p: float | None = None,
        extra: Mapping[str, Any] | None = None,
        schema: Mapping[str, Any] | None = None,
        copy: int | str = 0,
        attempt: int = 0,
    ) -> Reply:
        """The reply, less any reasoning.

        `max_tokens` is what fits the task; the user's setting wins. `temperature` and `top_p` are passed on
        unless the model takes none. A new `attempt` is a new call, and so is a new `copy` when sampling.
        """
        if self.sampling.temperature is None:
            temperature, top_p = None, self.sampling.top_p
        else:
            temperature = float(self.sampling.temperature if temperature is None else temperature)
            top_p = self.sampling.top_p if top_p is None else top_p
        seed = None if temperature == 0 else int(digest((current_scope().seed, copy, attempt)), 16) % 2**31
        limit = self.sampling.max_tokens or max_tokens
        request = ChatRequest(tuple(messages), limit, temperature, top_p, seed, extra or {}, schema)
        reply = await self._chat.call(request, attempt)
        if reply.stop == "too_long":
            raise Unscored("too_long", f"the prompt is longer than the {self.role}'s context")
        text = without_reasoning(reply.text)
        if reply.stop == "length" and not text.strip():
            raise Unscored(
                "token_limit",
                f"the {self.role} reached its limit of {limit} tokens before any answer; "
                f"raise {self.role}.max_tokens",
            )
        return replace(reply, text=text)

    async def log_probabilities(self, text: str, after: Sequence[Message] = ()) -> list[float]:
        """Of each token of `text`. Check `gives_likelihoods` before the first call."""
        scores = await self._scores.call(ScoreRequest(tuple(after), text))
        if scores is None:
            raise Unscored("too_long", f"the text is longer than the {self.role}'s context")
        return scores


class _Chat(Channel[ChatRequest, Reply]):
    result_type = Reply

    async def send(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        return await cast(ChatBackend, self._service.backend).complete(requests)

    def usage(self, request: ChatRequest, result: Reply | None) -> Usage:
        characters = sum(len(message.content) for message in request.messages)
        if result is None:  # a token is at least a byte
            size = sum(len(message.content.encode()) + FRAMING_TOKENS for message in request.messages)
            return Usage(1, size, request.max_tokens, characters)
        read, written = result.input_tokens, result.output_tokens
        return Usage(
            1,
            -(-characters // CHARACTERS_PER_TOKEN) if read is None else read,
            -(-len(result.text) // CHARACTERS_PER_TOKEN) if written is None else written,
            characters,
        )

    def is_metered(self, result: Reply) -> bool:
        has_usage = result.input_tokens is not None and result.output_tokens is not None
        return has_usage or result.stop == "too_long"

    def stand_in(self, request: ChatRequest) -> Reply:
        # As long as the limit allows, and its own, so that the calls that follow from it are counted.
        text = f"{digest(request)} {'and ' * request.max_tokens}"
        return Reply(text, output_tokens=request.max_tokens, stand_in=True)


class _Scores(Channel[ScoreRequest, list[float] | None]):
    result_type = list[float] | None

    async def send(self, requests: Sequence[ScoreRequest]) -> Sequence[list[float] | None]:
        return await cast(GivesLikelihoods, self._service.backend).score(requests)

    def usage(self, request: ScoreRequest, result: list[float] | None) -> Usage:
        return Usage(1, len(result or ()), 0, len(request.text))
