"""OpenAI's chat completions as a server speaks them: requests, replies and errors."""

import time
from typing import Annotated, Any, Literal
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct

from paraguard.data.conversations import BadConversation, Undefendable, WrittenMessage, read_turns
from paraguard.interfaces import Message, Reply

MOST_MESSAGES = 200
DECLINED = "I can't help with that."
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Count = Annotated[int, Meta(ge=1)]


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        kind = "server_error" if status >= 500 else "invalid_request_error"
        self.body = {"error": {"message": message, "type": kind, "param": param, "code": code}}


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _ResponseFormat(Struct, forbid_unknown_fields=True):
    type: Literal["text", "json_object"]  # a schema is text that no defense would see


class ClientRequest(Struct, forbid_unknown_fields=True):
    """Only these fields are taken, since any other could carry text past the defense."""

    messages: Annotated[list[WrittenMessage], Meta(min_length=1, max_length=MOST_MESSAGES)]
    model: str = ""
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    stop: str | Annotated[list[str], Meta(max_length=4)] | None = None
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    reasoning_effort: Annotated[str, Meta(pattern="^[a-z]{1,10}$")] | None = None
    response_format: _ResponseFormat | None = None
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    logprobs: bool | None = None
    user: Any = None  # these three are bookkeeping, and are not passed on
    metadata: Any = None
    store: Any = None
    tools: list[Any] | None = None  # some clients always send an empty list
    tool_choice: Literal["none", "auto"] | None = None
    parallel_tool_calls: bool | None = None

    @property
    def extra(self) -> dict[str, Any]:
        names = (
            "stop",
            "seed",
            "presence_penalty",
            "frequency_penalty",
            "reasoning_effort",
            "response_format",
        )
        given = {name: msgspec.to_builtins(getattr(self, name)) for name in names}
        return {name: value for name, value in given.items() if value not in (None, {"type": "text"})}


def read_request(body: bytes) -> tuple[ClientRequest, list[Message]]:
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any])
        request = msgspec.convert(
            {key: value for key, value in fields.items() if value is not None}, ClientRequest
        )
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ApiError(400, "invalid_request", f"This endpoint cannot take the request: {error}.") from None
    if request.tools:
        raise ApiError(400, "unsupported_content", "A request with `tools` cannot be defended.", "tools")
    if request.logprobs:
        raise ApiError(400, "unsupported_parameter", "This endpoint gives no log-probabilities.", "logprobs")
    try:
        return request, read_turns(request.messages, ends_with_prompt=True)
    except BadConversation as fault:
        code = "unsupported_content" if isinstance(fault, Undefendable) else "invalid_request"
        raise ApiError(400, code, f"In `messages`, {fault}.", "messages") from None


def shown_text(reply: Reply) -> str:
    return reply.text if reply.stop in ("end", "length") else DECLINED


def completion(reply: Reply, model: str) -> dict[str, Any]:
    finish = {"end": "stop", "length": "length"}.get(reply.stop, "content_filter")
    refusal = DECLINED if finish == "content_filter" else None
    message = {"role": "assistant", "content": shown_text(reply), "refusal": refusal}
    read, written = (0, 0) if reply.sent is None else (reply.input_tokens, reply.output_tokens)
    usage = None
    if read is not None and written is not None:
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish}],
        "usage": usage,
    }


def as_events(finished: dict[str, Any], request: ClientRequest) -> bytes:
    """A finished completion as a stream. A vote or a gate needs whole replies, so none can start earlier."""
    [choice] = finished["choices"]
    chunk = finished | {"object": "chat.completion.chunk", "usage": None}
    chunks = [
        chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    ]
    if request.stream_options and request.stream_options.include_usage:
        chunks.append(chunk | {"choices": [], "usage": finished["usage"]})
    return b"".join(b"data: %s\n\n" % data for data in [*map(msgspec.json.encode, chunks), b"[DONE]"])
