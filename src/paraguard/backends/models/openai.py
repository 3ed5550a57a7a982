"""Any server that speaks OpenAI's chat completions, through the `openai` package."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from paraguard.backends import ChatBackend, ChatRequest
from paraguard.backends.endpoints import CONNECT_TIMEOUT, Endpoint, Fault
from paraguard.errors import BadParameter, BadRequest, CallFailed, ParaguardError, Transient
from paraguard.interfaces import Reply

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
OWN_FIELDS = {"model", "messages", "temperature", "top_p", "stream", "n", *TOKEN_LIMIT_FIELDS}

BLOCKS = {"content_filter", "invalid_prompt", "content_policy_violation"}
NO_QUOTA = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
TOO_LONG = {"context_length_exceeded", "string_above_max_length", "exceed_context_size_error"}
SAYS_TOO_LONG = (
    r"maximum (?:context|model) length|exceeds? the (?:\w+ ){0,2}context|context length is only"
    r"|longer than the (?:model's )?context|prompt is too long"
)
BAD_PARAMETER = {"unsupported_parameter", "unsupported_value", "unknown_parameter", "invalid_value"}
SAYS_BAD_PARAMETER = (
    r"(?:unsupported|unrecognized|unknown|unexpected) (?:parameter|value|request argument|field)"
    r"|max_(?:completion_)?tokens\W* is too large"
)
SAYS_NO_MODEL = r"model\b.{0,200}(?:does not exist|not found|deprecated)|(?:invalid|unknown) model"
SMALLEST_CUT = 1000  # tokens; no server's context is so small that it cuts a prompt to fewer


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):  # `reasoning` and `reasoning_content` are never read
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


_COMPLETION = msgspec.json.Decoder(_Completion)


class OpenAIChat(ChatBackend):
    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        api_key_env: str | None = None,
        timeout: float = 120,
        token_limit_field: str | None = None,
        extra_body: Mapping[str, Any] | None = None,
        cuts_long_prompts: bool = False,
    ) -> None:
        if model is None or not str(model).strip():
            raise ParaguardError("Name the model to ask: target.model=NAME, or likewise for another role.")
        if token_limit_field not in (None, *TOKEN_LIMIT_FIELDS):
            raise ParaguardError("`token_limit_field` must be max_tokens, max_completion_tokens or null.")
        if not isinstance(extra_body, Mapping | None):
            raise ParaguardError("`extra_body` must be a map, as in +target.extra_body.top_k=20.")
        if taken := sorted(OWN_FIELDS.intersection(extra_body or {})):
            raise ParaguardError(f"`extra_body` may not hold `{taken[0]}`, which paraguard sets itself.")
        url = (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL) if base_url is None else base_url
        is_openai = str(url).rstrip("/") == OPENAI_URL
        self._endpoint = Endpoint.checked(url, timeout, api_key_env or (OPENAI_KEY if is_openai else None))
        self.timeout = timeout
        self._model = str(model)
        self._limit_field = token_limit_field or ("max_completion_tokens" if is_openai else "max_tokens")
        self._extra_body = dict(extra_body or {})
        self._cuts_long_prompts = cuts_long_prompts
        self._is_openai = is_openai

    @property
    def identity(self) -> Mapping[str, Any]:
        return {
            "backend": "openai",
            "base_url": self._endpoint.url,
            "model": self._model,
            "token_limit_field": self._limit_field,
            "extra_body": self._extra_body,
            "cuts_long_prompts": self._cuts_long_prompts,
        }

    async def complete(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        return [await self._complete(request) for request in requests]

    async def close(self) -> None:
        if client := self.__dict__.pop("_client", None):
            await client.close()

    @cached_property
    def _client(self) -> "AsyncOpenAI":
        import openai

        logging.getLogger("httpx2").setLevel(logging.WARNING)  # it logs each request
        client = openai.AsyncOpenAI(
            api_key=self._endpoint.key or "unused",
            base_url=self._endpoint.url,
            timeout=openai.Timeout(self._endpoint.timeout, connect=CONNECT_TIMEOUT),
            max_retries=0,
            http_client=openai.DefaultAioHttpClient(follow_redirects=False),
        )
        if not self._is_openai:  # the package has read these from the environment, where they are OpenAI's
            client.organization = client.project = client.admin_api_key = None
        return client

    @cached_property
    def _headers(self) -> dict[str, Any]:
        from openai import omit

        ambient = "" if self._is_openai else os.environ.get("OPENAI_CUSTOM_HEADERS", "")
        names = (line.partition(":")[0].strip() for line in ambient.split("\n") if ":" in line)
        key = self._endpoint.key
        return {name: omit for name in names if name.lower() != "authorization"} | {
            "Authorization": f"Bearer {key}" if key else omit
        }

    async def _complete(self, request: ChatRequest) -> Reply:
        from aiohttp import ClientError
        from openai import APIConnectionError, APIStatusError

        fields = {
            **self._extra_body,
            **request.extra,
            "model": self._model,
            "messages": request.messages,
            self._limit_field: request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
        }
        fields.setdefault("seed", request.seed)
        body = msgspec.json.encode({name: value for name, value in fields.items() if value is not None})
        client, started = self._client, time.monotonic()
        try:
            # Bytes both ways: the package's typed layer costs more CPU than all the rest of a call.
            answer = await client.post(
                "/chat/completions", content=body, cast_to=bytes, options={"headers": self._headers}
            )
        except (APIConnectionError, ClientError):  # the package lets some of its transport's errors through
            raise self._endpoint.unreachable(started) from None
        except APIStatusError as error:
            status, headers, answer = error.status_code, error.response.headers, error.response.content
        else:
            return self._reply(answer, request)
        sent = (message.content for message in request.messages)
        return self._outcome(self._endpoint.fault(status, headers, answer, sent))

    def _reply(self, answer: bytes, request: ChatRequest) -> Reply:
        try:
            completion = _COMPLETION.decode(answer)
            choice = completion.choices[0]
        except (ValueError, IndexError):
            raise self._endpoint.unreadable() from None
        usage, message, finish = completion.usage or _Usage(), choice.message, choice.finish_reason
        tokens = usage.prompt_tokens, usage.completion_tokens
        if self._cuts_long_prompts and _was_cut(request, usage.prompt_tokens):
            return Reply("", "too_long", *tokens)
        if finish in ("content_filter", "refusal") or (message and message.refusal):
            return Reply("", "blocked", *tokens)
        if finish in ("error", "abort", "insufficient_system_resource"):
            raise Transient(f"{self._endpoint.host} broke off its answer ({finish})")
        if finish in ("tool_calls", "function_call") and not (message and message.content):
            raise CallFailed(f"{self._endpoint.host} answered with a tool call, and no text")
        if message is None or not (finish or message.content):
            raise self._endpoint.unreadable()
        text = message.content or ""
        if not isinstance(text, str):
            text = "".join(part.text for part in text if part.type == "text")
        return Reply(text, "length" if finish in ("length", "model_length") else "end", *tokens)

    def _outcome(self, fault: Fault) -> Reply:
        if fault.labels & BLOCKS:
            return Reply("", "blocked")
        if fault.labels & NO_QUOTA:
            raise fault.fatal("The account's quota is used up. Add credit, and the same command resumes.")
        if fault.status == 429 and fault.says("request too large"):  # for the account's tokens per minute
            raise CallFailed(str(fault))
        if fault.status in (400, 413, 422, 500) and (fault.labels & TOO_LONG or fault.says(SAYS_TOO_LONG)):
            return Reply("", "too_long")
        if "model_not_found" in fault.labels or (fault.status in (400, 404) and fault.says(SAYS_NO_MODEL)):
            raise fault.fatal(f"It does not offer `{self._model}`: set `model` to one that it does.")
        if fault.status == 404:
            raise fault.fatal("Check `model`, and `base_url`, which usually ends in /v1.")
        if fault.status in (400, 422):
            if fault.says(r"api.key"):
                raise fault.bad_key()
            if fault.says("chat.template"):
                raise fault.fatal("Start the server with a chat template for this model.")
            if fault.labels & BAD_PARAMETER or fault.says(SAYS_BAD_PARAMETER):
                raise BadParameter(
                    f"{fault}. For a reasoning model, choose `openai_reasoning`. Otherwise correct "
                    "`temperature` (null sends none), `top_p`, `max_tokens`, `token_limit_field` or "
                    "`extra_body`."
                )
            raise BadRequest(str(fault))
        raise fault.by_status()


def _was_cut(request: ChatRequest, tokens_read: int | None) -> bool:
    """A word is at least one token, so a server that read fewer has dropped some."""
    words = sum(len(message.content.split()) for message in request.messages)
    return tokens_read is not None and SMALLEST_CUT <= tokens_read < words
