"""Ollama, through its own API. The OpenAI one always penalises repeats and cuts long prompts."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from paraguard.backends import ChatRequest
from paraguard.backends.connection import Connection
from paraguard.backends.endpoints import Endpoint, Fault
from paraguard.backends.models.answers import stop_for, unknown_finish
from paraguard.backends.models.server import ServerChat
from paraguard.backends.timing import took
from paraguard.errors import ParaguardError, Transient
from paraguard.interfaces import Reply

# The model's own distribution, in place of Ollama's defaults and the Modelfile's.
UNBENT = {
    **{"repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0},
    **{"top_k": 0, "top_p": 1, "min_p": 0, "typical_p": 1},
}


class _Message(Struct):  # `thinking` is never read
    content: str = ""


class _Answer(Struct):
    message: _Message
    done_reason: str
    prompt_eval_count: int | None = None
    eval_count: int | None = None
    prompt_eval_duration: int = 0  # nanoseconds, without the wait for a slot or for the model to load
    eval_duration: int = 0


class _Tag(Struct):
    name: str
    digest: str


class _Tags(Struct):
    models: list[_Tag]


class Ollama(ServerChat):
    def __init__(
        self,
        model: str | None = None,
        base_url: str = "http://127.0.0.1:11434",
        api_key_env: str | None = None,
        timeout: float = 600,
        context: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        url = str(base_url).strip().rstrip("/").removesuffix("/v1")
        super().__init__(model, Endpoint.checked(url, timeout, api_key_env), extra_body)
        if context is not None and (type(context) is not int or context < 2):
            raise ParaguardError(f"`context` is {context!r}; set a number of tokens, or null for Ollama's.")
        if not isinstance(self._extra_body.get("options", {}), Mapping):
            raise ParaguardError(
                "`extra_body.options` must be a map, as in +target.extra_body.options.top_k=20."
            )
        self._context = context
        self._connection = Connection(self._endpoint)

    @property
    def identity(self) -> Mapping[str, Any]:
        return {
            "backend": "ollama",
            "base_url": self._endpoint.url,
            "model": self._model,
            "context": self._context,
            "extra_body": self._extra_body,
        }

    async def served_model(self) -> str | None:
        with suppress(Transient):
            return await self._tagged_model()
        return None

    async def close(self) -> None:
        await self._connection.close()

    async def _tagged_model(self) -> str | None:
        tags = await self._connection.ask("/api/tags", _Tags)
        names = (self._model.lower(), f"{self._model.lower()}:latest")
        found = (tag for tag in (tags.models if isinstance(tags, _Tags) else ()) if tag.name.lower() in names)
        return next((f"{tag.name} @{tag.digest[:12]}" for tag in found), None)

    async def _post(self, request: ChatRequest) -> Reply | Fault:
        extra = dict(request.extra)
        wants_json = extra.pop("response_format", None)
        stop = extra.pop("stop", None)
        think = extra.pop("reasoning_effort", None)
        asked = {
            "num_predict": request.max_tokens,
            "num_ctx": self._context,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
            "stop": [stop] if isinstance(stop, str) else stop,
            **extra,
        }
        fields = {"format": request.schema or (wants_json and "json"), "think": think}
        body = {
            **self._extra_body,
            **{name: value for name, value in fields.items() if value},
            "model": self._model,
            "messages": request.messages,
            "options": UNBENT
            | self._extra_body.get("options", {})
            | {name: value for name, value in asked.items() if value is not None},
            **dict.fromkeys(("stream", "truncate", "shift"), False),
        }
        model = await self._tagged_model()  # each time, as a pull can replace it in the middle of a run
        sent = [message.content for message in request.messages]
        answer = await self._connection.ask("/api/chat", _Answer, body, sent)
        if isinstance(answer, Fault):
            return answer
        if (stop := stop_for(answer.done_reason)) is None:
            raise unknown_finish(answer.done_reason, self._endpoint.host)
        if nanoseconds := answer.prompt_eval_duration + answer.eval_duration:
            took(nanoseconds / 1e9)
        return Reply(answer.message.content, stop, answer.prompt_eval_count, answer.eval_count, model=model)
