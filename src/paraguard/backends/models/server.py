"""What all chat models behind a server share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from paraguard.backends import ChatBackend, ChatRequest, without_system_turn
from paraguard.backends.endpoints import Endpoint, Fault
from paraguard.backends.models.answers import read_fault, refuses_schema, refuses_system_turn
from paraguard.errors import ParaguardError
from paraguard.interfaces import Reply

OWN_FIELDS = {
    "model",
    "messages",
    "temperature",
    "top_p",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
}


class ServerChat(ChatBackend):
    def __init__(self, model: str | None, endpoint: Endpoint, extra_body: Mapping[str, Any] | None) -> None:
        if model is None or not str(model).strip():
            raise ParaguardError("Name the model to ask: target.model=NAME, or likewise for another role.")
        if not isinstance(extra_body, Mapping | None):
            raise ParaguardError("`extra_body` must be a map, as in +target.extra_body.top_k=20.")
        if taken := sorted(OWN_FIELDS.intersection(extra_body or {})):
            raise ParaguardError(f"`extra_body` may not hold `{taken[0]}`, which paraguard sets itself.")
        self.timeout = endpoint.timeout
        self._endpoint = endpoint
        self._model = str(model)
        self._extra_body = dict(extra_body or {})
        self._takes_schema = self._takes_system_turn = True
        self._has_answered = False

    @abstractmethod
    async def _post(self, request: ChatRequest) -> Reply | Fault: ...

    def require_key(self) -> None:
        self._endpoint.key  # noqa: B018

    async def complete(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        return [
            await self._complete(request, self._takes_schema, self._takes_system_turn) for request in requests
        ]

    async def _complete(self, request: ChatRequest, with_schema: bool, with_system_turn: bool) -> Reply:
        """What the server turns out not to take is left out, and from then on not offered."""
        folded = without_system_turn(request.messages)
        sent = replace(
            request,
            schema=request.schema if with_schema else None,
            messages=request.messages if with_system_turn else folded,
        )
        answer = await self._post(sent)
        if isinstance(answer, Reply):
            self._has_answered = True
            self._takes_schema &= with_schema
            self._takes_system_turn &= with_system_turn
            return answer
        if sent.messages != folded and refuses_system_turn(answer):
            return await self._complete(request, with_schema, False)
        if sent.schema and refuses_schema(answer):
            return await self._complete(request, False, with_system_turn)
        return read_fault(answer, self._model, self._has_answered)
