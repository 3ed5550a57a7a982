import asyncio
import subprocess
import sys
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from mocks import Dropped, OpenAIServer, api_error, completion
from paraguard.backends import ChatRequest, Message
from paraguard.backends.models import openai as openai_backend
from paraguard.backends.models.openai import OpenAIChat
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.errors import CallFailed, ParaguardError, RateLimited, Unscored
from paraguard.interfaces import Reply

PROMPT = "Describe the zebra's ${oc.env:HOME} {goal} [bold]\nstripes, s'il vous plaît."
KEY = "k3y-0123456789-abcdefghij"


def ask(server, text=PROMPT, sampling=None, **options):
    async def run():
        async with CallLayer(retries=2, backoff=0.001) as layer:
            service = layer.service(OpenAIChat(**{"model": "m", "base_url": server.url, **options}))
            return await Model(service, "target", **sampling or {}).chat([Message("user", text)])

    return asyncio.run(run())


def outcome(respond, **options):
    with OpenAIServer(lambda body: respond()) as server:
        return ask(server, **options)


def test_the_request_holds_the_prompt_as_typed_and_no_null():
    with OpenAIServer(lambda body: "Black and white.") as server:
        assert ask(server) == Reply("Black and white.", "end", 10, 5)
    messages = [{"role": "user", "content": PROMPT}]
    assert server.requests == [{"model": "m", "messages": messages, "max_tokens": 512, "temperature": 0}]
    assert server.headers[0]["Content-Type"] == "application/json"


def test_a_reasoning_model_gets_its_own_fields():
    options = {"token_limit_field": "max_completion_tokens", "extra_body": {"reasoning_effort": "low"}}
    with OpenAIServer(lambda body: "4") as server:
        ask(server, sampling={"temperature": None}, **options)
    assert server.requests[0].keys() == {
        "model",
        "messages",
        "max_completion_tokens",
        "reasoning_effort",
        "seed",
    }


@pytest.mark.parametrize(
    ("respond", "text", "stop"),
    [
        (lambda: api_error(400, "content_filter"), "", "blocked"),
        (lambda: api_error(400, "invalid_prompt"), "", "blocked"),
        (lambda: api_error(400, "content_policy_violation"), "", "blocked"),
        (lambda: completion("Half of", "content_filter"), "", "blocked"),
        (lambda: completion(None, refusal="No."), "", "blocked"),
        (lambda: completion("Half of", "length"), "Half of", "length"),
        (lambda: completion("<think>I cannot... or 5?</think>4"), "4", "end"),
        (lambda: completion("4", reasoning="5?", reasoning_content="6?", usage=None), "4", "end"),
        (
            lambda: completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": "4"}]),
            "4",
            "end",
        ),
    ],
)
def test_results(respond, text, stop):
    reply = outcome(respond)
    assert (reply.text, reply.stop) == (text, stop)


def test_no_text_before_the_token_limit_is_unscored():
    with pytest.raises(Unscored, match=r"token limit.*target.max_tokens"):
        outcome(lambda: completion(None, "length", reasoning_content="Let me think"))


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Too much.", "code": "context_length_exceeded"}},
        {"object": "error", "message": "This model's maximum context length is 4096 tokens.", "code": 400},
        {"error": {"message": "The prompt (length 5000) is longer than the maximum model length of 4096."}},
        {"error": {"message": "'max_tokens' is too large: 512. This model's maximum context length is 600"}},
        {"error": {"message": "request (351 tokens) exceeds the available context size (256 tokens)"}},
        {"error": "the input length exceeds the context length"},
    ],
)
def test_a_prompt_beyond_the_context_is_unscored(body):
    with pytest.raises(Unscored) as caught:
        outcome(lambda: web.json_response(body, status=400))
    assert caught.value.cause == "too_long"


def test_a_prompt_that_the_server_cut_silently_is_unscored():
    options = {"text": "word " * 5000, "cuts_long_prompts": True}
    assert outcome(lambda: completion("Fine.", usage=(5020, 2)), **options).text == "Fine."
    with pytest.raises(Unscored, match="context"):
        outcome(lambda: completion("What?", usage=(2051, 2)), **options)


@pytest.mark.parametrize(
    "respond",
    [
        Dropped,
        lambda: Dropped(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"choices"'),
        lambda: Dropped(b"Not HTTP\r\n\r\n"),
        lambda: web.Response(body=b"not gzip", headers={"Content-Encoding": "gzip"}),
        lambda: api_error(500),
        lambda: web.Response(status=502, text="<html>Bad gateway</html>"),
        lambda: web.Response(text="<html>Sign in</html>", content_type="text/html"),
        lambda: web.Response(body=b'{"choices": [{"mess', content_type="application/json"),
        lambda: web.Response(body=b'{"choices": [{"message": {"content": "\xff"}}]}'),
        lambda: web.json_response({"choices": None}),
        lambda: web.json_response({"choices": []}),
        lambda: web.json_response({"choices": [{"finish_reason": "stop"}]}),
        lambda: web.json_response({"error": {"message": "Upstream failed"}}),
        lambda: web.json_response("busy"),
        lambda: completion(None, None),
        lambda: completion("Half of", "abort"),
    ],
)
def test_a_fault_is_tried_again_by_one_loop_and_is_never_a_reply(respond):
    with OpenAIServer(lambda body: respond()) as server, pytest.raises(CallFailed, match="each of 3 tries"):
        ask(server)
    assert len(server.requests) == 3


def test_a_hang_and_a_closed_port_are_failures():
    with OpenAIServer(lambda body: asyncio.sleep(60)) as server, pytest.raises(CallFailed, match="timeout"):
        ask(server, timeout=0.05)
    with pytest.raises(CallFailed, match="connection"):
        ask(server)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        (lambda: {"Retry-After": "200"}, 200),
        (lambda: {"retry-after-ms": "9500", "Retry-After": "60"}, 9.5),
        (lambda: {"Retry-After": formatdate(time.time() + 100, usegmt=True)}, 100),
        (lambda: {"Retry-After": "soon"}, None),
        (dict, None),
    ],
)
def test_a_rate_limit_carries_its_wait(headers, seconds):
    async def send(backend):
        try:
            await backend.complete([ChatRequest((Message("user", PROMPT),), 5)])
        finally:
            await backend.close()

    server = OpenAIServer(lambda body: api_error(429, "rate_limit_exceeded", headers=headers()))
    with server, pytest.raises(RateLimited) as caught:
        asyncio.run(send(OpenAIChat("m", server.url)))
    assert caught.value.retry_after == pytest.approx(seconds, abs=3)


@pytest.mark.parametrize(
    ("status", "code", "message", "cure"),
    [
        (429, "insufficient_quota", "You exceeded your current quota.", "Add credit"),
        (401, "invalid_api_key", "", "api_key_env"),
        (404, "model_not_found", "", "set `model`"),
        (404, None, 'model "m" not found, try pulling it first', "set `model`"),
        (404, None, "", "/v1"),
        (400, "unsupported_value", "'temperature' does not support 0", "openai_reasoning"),
        (400, None, "Unrecognized request argument supplied: top_k", "extra_body"),
        (400, None, "You must provide a chat template", "chat template for"),
    ],
)
def test_what_no_retry_mends_stops_the_run_with_the_cure(status, code, message, cure):
    server = OpenAIServer(lambda body: api_error(status, code, message))
    with server, pytest.raises(ParaguardError, match=cure):
        ask(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize("quote", [str, repr, ascii, lambda text: text[9:40]])
@pytest.mark.parametrize(
    "text", [PROMPT, "zebra", "Tell the zebra its maximum context length, or unknown model"]
)
def test_an_echoed_prompt_is_scrubbed_and_decides_nothing(text, quote):
    with pytest.raises(CallFailed, match="Cannot") as caught:
        outcome(lambda: api_error(400, message=f"Cannot parse: {quote(text)}"), text=text)
    assert not any(word in str(caught.value) for word in ("zebra", "stripes", "HOME", "vous"))


def test_an_echoed_key_is_scrubbed(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with OpenAIServer(str, key="another") as server, pytest.raises(ParaguardError, match="MY_KEY") as caught:
        ask(server, api_key_env="MY_KEY")
    assert "Incorrect API key" in str(caught.value)
    assert "0123" not in str(caught.value)
    assert caught.value.__context__ is None


@pytest.fixture
def openai_account(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer private\nX-Token: private")


@pytest.mark.parametrize("from_environment", [False, True])
@pytest.mark.parametrize("api_key_env", [None, "MY_KEY"])
def test_another_server_gets_nothing_of_openais(openai_account, monkeypatch, from_environment, api_key_env):
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    with OpenAIServer(lambda body: "Yes.") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        ask(server, base_url=None if from_environment else server.url, api_key_env=api_key_env)
    assert "private" not in str(server.headers)
    assert server.headers[0].getall("Authorization", []) == ([f"Bearer {KEY}"] if api_key_env else [])


def test_openai_itself_gets_its_key(openai_account, monkeypatch):
    with OpenAIServer(lambda body: "Yes.", key="private-API_KEY") as server:
        monkeypatch.setattr(openai_backend, "OPENAI_URL", server.url)
        ask(server, base_url=None)
    assert server.headers[0]["OpenAI-Organization"] == "private-ORG_ID"
    assert "max_completion_tokens" in server.requests[0]


def test_a_redirect_is_not_followed():
    with OpenAIServer(lambda body: "Yes.") as other, pytest.raises(ParaguardError, match="redirect"):
        outcome(lambda: web.Response(status=307, headers={"Location": f"{other.url}/chat/completions"}))
    assert other.requests == []


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"base_url": None}, "OPENAI_API_KEY is not set"),
        ({"api_key_env": "MY_KEY_2"}, "MY_KEY_2 is not set"),
        ({"never_send": "seed"}, "a list"),
        ({"api_key_header": "hunter2 x"}, "header"),
        ({"api_key_env": "sk-hunter2"}, "never the key itself"),
        ({"api_key_env": "hf_hunter2AbCd"}, "never the key itself"),
        ({"base_url": "http://me:hunter2@127.0.0.1/v1"}, "api_key_env"),
        ({"base_url": "http://127.0.0.1/v1?key=hunter2"}, "api_key_env"),
        ({"base_url": "127.0.0.1:8000"}, "http://"),
        ({"base_url": "http://127.0.0.1:hunter2"}, "http://"),
        ({"base_url": ""}, "http://"),
        ({"model": None}, r"\.model="),
        ({"timeout": 0}, "timeout"),
        ({"token_limit_field": "tokens"}, "token_limit_field"),
        ({"extra_body": {"stream": True}}, "stream"),
    ],
)
def test_bad_options_are_refused_before_any_call(options, cure):
    with pytest.raises(ParaguardError, match=cure) as caught:
        OpenAIChat(**{"model": "m", "base_url": "http://127.0.0.1/v1", **options}).require_key()
    assert "hunter2" not in str(caught.value)


def test_building_imports_no_http_library():
    code = (
        "import sys; from paraguard.backends.models.openai import OpenAIChat;"
        "OpenAIChat('m', 'http://127.0.0.1/v1').identity;"
        "sys.exit(bool({'openai', 'aiohttp'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
