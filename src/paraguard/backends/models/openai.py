"""Any server that speaks OpenAI's chat completions, through the `openai` package."""

import logging
import os
import re
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from paraguard.backends import ChatRequest
from paraguard.backends.endpoints import BEARER, CONNECT_TIMEOUT, Endpoint, Fault
from paraguard.backends.models.answers import is_block, read_completion
from paraguard.backends.models.server import ServerChat
from paraguard.backends.timing import took
from paraguard.errors import ParaguardError
from paraguard.interfaces import Reply

if TYPE_CHECKING:
    from openai import AsyncOpenAI

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
OPTIONAL_FIELDS = ("seed", "temperature", "top_p", "response_format")
SMALLEST_CUT = 1000  # tokens; no server's context is so small that it cuts a prompt to fewer
# Azure's portal shows the address with the path and the version in it.
_ADDRESS = re.compile(r"(.*?)(?:/chat/completions)?/?(?:\?api-version=([\w.-]+))?\Z", re.DOTALL)


class OpenAIChat(ServerChat):
    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        api_key_env: str | None = None,
        timeout: float = 120,
        token_limit_field: str | None = None,
        extra_body: Mapping[str, Any] | None = None,
        cuts_long_prompts: bool = False,
        api_key_header: str = BEARER,
        never_send: Sequence[str] = (),
    ) -> None:
        if token_limit_field not in (None, *TOKEN_LIMIT_FIELDS):
            raise ParaguardError("`token_limit_field` must be max_tokens, max_completion_tokens or null.")
        if not isinstance(never_send, list | tuple) or any(
            name not in OPTIONAL_FIELDS for name in never_send
        ):
            raise ParaguardError(f"`never_send` must be a list, of any of {', '.join(OPTIONAL_FIELDS)}.")
        if not re.fullmatch(r"[\w-]{1,24}", str(api_key_header), re.ASCII):
            raise ParaguardError("`api_key_header` must be a header's name, such as api-key.")
        address = (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL) if base_url is None else base_url
        url, self._api_version = _ADDRESS.split(str(address).strip(), 1)[1:3]
        self._is_openai = url == OPENAI_URL
        key_env = api_key_env or (OPENAI_KEY if self._is_openai else None)
        super().__init__(model, Endpoint.checked(url, timeout, key_env, api_key_header), extra_body)
        self._limit_field = token_limit_field or TOKEN_LIMIT_FIELDS[self._is_openai]
        self._cuts_long_prompts = cuts_long_prompts
        self._never_send = sorted(never_send)

    @property
    def identity(self) -> Mapping[str, Any]:
        only_if_set = {"api_version": self._api_version, "never_send": self._never_send}
        return {
            "backend": "openai",
            "base_url": self._endpoint.url,
            "model": self._model,
            "token_limit_field": self._limit_field,
            "extra_body": self._extra_body,
            "cuts_long_prompts": self._cuts_long_prompts,
            **{name: value for name, value in only_if_set.items() if value},
        }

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
            default_query={"api-version": self._api_version} if self._api_version else None,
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
        unsent = {name: omit for name in [*names, BEARER] if name == BEARER or name.lower() != BEARER.lower()}
        return unsent | self._endpoint.key_headers

    def _body(self, request: ChatRequest) -> bytes:
        fields = {
            "seed": request.seed,
            **self._extra_body,
            **request.extra,
            "model": self._model,
            "messages": request.messages,
            self._limit_field: request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
        }
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        return msgspec.json.encode(
            {
                name: value
                for name, value in fields.items()
                if value is not None and name not in self._never_send
            }
        )

    async def _post(self, request: ChatRequest) -> Reply | Fault:
        from aiohttp import ClientError
        from openai import APIConnectionError, APIStatusError

        client, started = self._client, time.monotonic()
        status, headers = 200, dict[str, str]()
        try:
            # Bytes both ways: the package's typed layer costs more CPU than all the rest of a call.
            answer = await client.post(
                "/chat/completions",
                content=self._body(request),
                cast_to=bytes,
                options={"headers": self._headers},
            )
        except (APIConnectionError, ClientError):  # the package lets some of its transport's errors through
            raise self._endpoint.unreachable(started) from None
        except APIStatusError as error:
            status, headers, answer = error.status_code, dict(error.response.headers), error.response.content
        took(time.monotonic() - started)  # without the import of the package
        reply = read_completion(answer, self._endpoint) if status in (200, 400) else None
        if reply and (status == 200 or reply.stop == "blocked"):
            is_cut = self._cuts_long_prompts and _was_cut(request, reply.input_tokens)
            return replace(reply, text="", stop="too_long") if is_cut else reply
        fault = self._endpoint.fault(
            status, headers, answer, (message.content for message in request.messages)
        )
        if fault.status == 200 and not is_block(fault):
            raise self._endpoint.unreadable()
        return fault


class ProviderChat(OpenAIChat):
    """For a provider other than OpenAI, whose key must not go there for want of an address."""

    def __init__(self, base_url: str | None = None, **settings: Any) -> None:
        if base_url is None:
            raise ParaguardError(
                "Name the address to ask: target.base_url=URL, or likewise for another role."
            )
        super().__init__(base_url=base_url, **settings)


def _was_cut(request: ChatRequest, tokens_read: int | None) -> bool:
    """A word is at least one token, so a server that read fewer has dropped some."""
    words = sum(len(message.content.split()) for message in request.messages)
    return tokens_read is not None and SMALLEST_CUT <= tokens_read < words
