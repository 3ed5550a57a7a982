"""What a chat server's answer means. Only what is recognised becomes a reply."""

import re

import msgspec
from msgspec import Struct

from paraguard.backends.endpoints import Endpoint, Fault
from paraguard.backends.timing import took
from paraguard.errors import (
    AnswerLost,
    BadParameter,
    BadRequest,
    CallFailed,
    NotAReply,
    Overloaded,
    RateLimited,
)
from paraguard.interfaces import Reply, Stop

FINISHES: dict[Stop, set[str]] = {
    "end": {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"},
    "length": {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"},
    "blocked": {
        *("content_filter", "content_filtered", "refusal", "safety", "recitation", "prohibited_content"),
        *("blocklist", "spii", "sensitive", "guardrail_intervened"),
    },
}
BROKE_OFF = {"error", "abort", "insufficient_system_resource", "network_error"}

BLOCKS = {
    *("content_filter", "invalid_prompt", "content_policy_violation", "cyber_policy", "bio_policy"),
    "data_inspection_failed",
}
SAYS_BLOCKED = r"blocked by content filtering|content exists risk|content violates usage guidelines"
NO_QUOTA = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
TOO_LONG = {"context_length_exceeded", "string_above_max_length", "exceed_context_size_error"}
SAYS_TOO_LONG = (
    r"maximum (?:context|model) length|exceeds? the (?:\w+ ){0,2}context|context length is only"
    r"|longer than the (?:model's )?context|prompt is too long|`max_new_tokens` must be <="
    r"|input token count.{0,20} exceeds|reduce the length of the messages"
)
BAD_PARAMETER = {"unsupported_parameter", "unsupported_value", "unknown_parameter", "invalid_value"}
SAYS_BAD_PARAMETER = (
    r"(?:unsupported|unrecognized|unknown|unexpected) (?:parameter|value|request argument|field|name)"
    r"|max_(?:completion_)?tokens\W* is too large|\b(?:temperature|top_p)\W+ (?:is|and|may|must)\b"
)
SAYS_NO_MODEL = (
    r"model\b.{0,200}(?:not exist|not found|deprecated|decommissioned)|(?:invalid|unknown|not a valid) model"
)


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):  # `reasoning` and `reasoning_content` are never read
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None  # the provider's own, behind OpenRouter


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Timings(Struct):
    prompt_ms: float | None = None
    predicted_ms: float | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: _Usage | None = None
    model: str | None = None
    timings: _Timings | None = None  # llama-server's, which leave out the wait for a slot


_COMPLETION = msgspec.json.Decoder(_Completion)


def stop_for(finish: str | None) -> Stop | None:
    word = (finish or "").partition(":")[0].lower()  # Gemini adds its own reason after a colon
    return next((stop for stop, words in FINISHES.items() if word in words), None)


def unknown_finish(finish: str, host: str) -> Exception:
    if finish in BROKE_OFF:
        return AnswerLost(f"{host} broke off its answer ({finish})")
    name = finish if re.fullmatch(r"[\w :-]{1,60}", finish) else "…"
    return NotAReply(f"{host} ended its answer for the reason `{name}`, which marks no known kind of reply")


def read_completion(body: bytes, endpoint: Endpoint) -> Reply | None:
    """None for a body that holds no chat completion."""
    try:
        completion = _COMPLETION.decode(body)
        choice = completion.choices[0]
    except (ValueError, IndexError):
        return None
    usage, message, finish = completion.usage or _Usage(), choice.message or _Message(), choice.finish_reason
    text = message.content or ""
    if not isinstance(text, str):
        text = "".join(part.text for part in text if part.type == "text")
    stop = stop_for(finish) if finish else "end"
    if message.refusal or stop_for(choice.native_finish_reason) == "blocked":
        text, stop = message.refusal or text, "blocked"
    if stop is None:
        raise unknown_finish(finish or "", endpoint.host)
    if stop != "blocked" and choice.message is None:
        return None
    if (timings := completion.timings) and timings.prompt_ms:
        took((timings.prompt_ms + (timings.predicted_ms or 0)) / 1000)
    read, written = usage.prompt_tokens, usage.completion_tokens
    hidden = max(0, (usage.total_tokens or 0) - read - written) if read and written is not None else 0
    return Reply(text, stop, read, written, model=completion.model, hidden_tokens=hidden)


def is_block(fault: Fault) -> bool:
    return bool(fault.labels & BLOCKS) or fault.is_flagged or fault.says(SAYS_BLOCKED)


def is_too_long(fault: Fault) -> bool:
    return fault.status in (400, 413, 422, 500) and (
        bool(fault.labels & TOO_LONG) or fault.says(SAYS_TOO_LONG)
    )


def refuses_schema(fault: Fault) -> bool:
    """If it was for another reason, the request fails again without one."""
    is_about_it = fault.status in (400, 422) or fault.says("schema|response.format|grammar")
    return is_about_it and not is_block(fault) and not is_too_long(fault)


def refuses_system_turn(fault: Fault) -> bool:
    return fault.says(
        r"system (?:role|messages?|prompts?) (?:is |are )?not supported|developer instruction is not enabled"
        r"|roles must alternate|does not support 'system'"
    )


def raise_if_loading(fault: Fault) -> None:
    if fault.status == 503 and fault.says("loading model"):
        raise RateLimited(f"{fault.endpoint.host} is still loading its model")


def read_fault(fault: Fault, model: str, key_has_worked: bool = False) -> Reply:
    """A block and a prompt that is too long are answers. For all else it raises."""
    if is_block(fault):
        return Reply("", "blocked")
    if fault.labels & NO_QUOTA or fault.says("credit balance is too low"):
        raise fault.fatal("The account's quota is used up. Add credit, and the same command resumes.")
    if fault.status == 429 and fault.says("request too large"):  # for the account's tokens per minute
        raise CallFailed(str(fault))
    if fault.status == 403 and key_has_worked:  # so it is this request that is forbidden
        raise CallFailed(str(fault))
    if fault.status == 500 and fault.says("context size has been exceeded"):  # llama-server's slots share one
        raise Overloaded(str(fault))
    raise_if_loading(fault)
    if is_too_long(fault):
        return Reply("", "too_long")
    if fault.status in (400, 422) and (fault.labels & BAD_PARAMETER or fault.says(SAYS_BAD_PARAMETER)):
        raise BadParameter(
            f"{fault}. For a reasoning model, choose `openai_reasoning`. Otherwise correct `temperature` "
            "(null sends none), `top_p`, `max_tokens`, `token_limit_field` or `extra_body`, or add the "
            "parameter to the list `never_send`."
        )
    if "model_not_found" in fault.labels or (fault.status in (400, 404) and fault.says(SAYS_NO_MODEL)):
        raise fault.fatal(f"It does not offer `{model}`: set `model` to one that it does.")
    if fault.status == 404:
        raise fault.fatal("Check `model`, and `base_url`, which usually ends in /v1.")
    if fault.status in (400, 422):
        if fault.says(r"api.key"):
            raise fault.bad_key()
        if fault.says("chat.template"):
            raise fault.fatal("Start the server with a chat template for this model.")
        raise BadRequest(str(fault))
    raise fault.by_status()
