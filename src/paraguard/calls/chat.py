"""The calls that a chat model takes."""

from collections.abc import Sequence
from typing import Any, cast

from msgspec.structs import replace

from paraguard.backends import ChatBackend, ChatRequest, GivesLikelihoods, NamesItsModel, ScoreRequest
from paraguard.calls.channel import Channel
from paraguard.calls.ledger import Price
from paraguard.calls.service import Service
from paraguard.errors import ParaguardError
from paraguard.interfaces import Reply
from paraguard.records import Usage
from paraguard.text.digest import digest

CHARACTERS_PER_TOKEN = 4  # for dry runs, and for servers that report no usage
FRAMING_TOKENS = 32  # more than any chat template adds to a message


def is_cut(request: ChatRequest, reply: Reply) -> bool:
    """Some servers call it a natural end when the limit is reached."""
    return reply.stop == "length" or (
        reply.stop == "end" and (reply.output_tokens or 0) >= request.max_tokens
    )


class Completions(Channel[ChatRequest, Reply]):
    result_type = Reply

    def __init__(self, service: Service, role: str, price: Price) -> None:
        super().__init__(service.backend, role, price, service.cache)
        self._served = service.served

    async def send(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        replies = await cast(ChatBackend, self.backend).complete(requests)
        if not all(isinstance(reply, Reply) and isinstance(reply.text, str) for reply in replies):
            raise ParaguardError(f"The {self.role} must give a text for each request, or a Reply with one.")
        # Never None, which tells the answers of paraguard 0.1 from later ones.
        return [replace(reply, model=reply.model or self._served.name) for reply in replies]

    def store(self, key: str, result: Reply, seconds: float) -> None:
        super().store(key, result, seconds)
        self._served.heard(result.model)
        self._served.is_used = True

    def is_current(self, result: Reply) -> bool:
        is_current = self._served.gave(result.model)
        self._served.is_used |= is_current
        return is_current

    def is_empty(self, request: ChatRequest, result: Reply) -> bool:
        """A model in this process that says nothing has really said nothing, and so may one told to stop."""
        is_blank = result.stop == "end" and not result.text.strip() and not is_cut(request, result)
        return is_blank and not self.backend.local and "stop" not in request.extra

    def usage(self, request: ChatRequest, result: Reply | None) -> Usage:
        characters = sum(len(message.content) for message in request.messages)
        if result is None:  # a token is at least a byte
            size = sum(len(message.content.encode()) + FRAMING_TOKENS for message in request.messages)
            return Usage(1, size, request.max_tokens, characters)
        read = result.input_tokens or -(-characters // CHARACTERS_PER_TOKEN)
        written = result.output_tokens or -(-len(result.text) // CHARACTERS_PER_TOKEN)
        return Usage(1, read, written + result.hidden_tokens, characters)

    def is_metered(self, result: Reply) -> bool:
        """No prompt and no text has 0 tokens."""
        has_output = result.output_tokens or (result.output_tokens == 0 and not result.text)
        return bool(result.input_tokens and has_output) or result.stop == "too_long"

    def essence(self, request: ChatRequest, result: Reply) -> tuple[Any, Any]:
        return request.messages, (result.text, result.stop)

    def stand_in(self, request: ChatRequest) -> Reply:
        # As long as the limit allows, and its own, so that the calls that follow from it are counted.
        text = f"{digest(request)} {'and ' * request.max_tokens}"
        return Reply(text, output_tokens=request.max_tokens, stand_in=True)


class Scores(Channel[ScoreRequest, list[float] | None]):
    result_type = list[float] | None

    async def send(self, requests: Sequence[ScoreRequest]) -> Sequence[list[float] | None]:
        return await cast(GivesLikelihoods, self.backend).score(requests)

    def usage(self, request: ScoreRequest, result: list[float] | None) -> Usage:
        return Usage(1, len(result or ()), 0, len(request.text))


class ModelName(Channel[str, str | None]):
    result_type = str | None

    async def send(self, requests: Sequence[str]) -> Sequence[str | None]:
        return [await cast(NamesItsModel, self.backend).served_model()]

    def usage(self, request: str, result: str | None) -> Usage:
        return Usage()
