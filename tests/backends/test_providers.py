"""Each preset on a loopback server that gives its provider's documented answers."""

import asyncio

import pytest
from aiohttp import web

from mocks import OpenAIServer, api_error, completion
from paraguard.backends import Message
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model, Sampling
from paraguard.config import choices
from paraguard.config.code import locate
from paraguard.errors import ParaguardError, Unscored

KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "deepseek": "DEEPSEEK_API_KEY",
    "together": "TOGETHER_API_KEY",
    "groq": "GROQ_API_KEY",
}
HI = [Message("system", "Be kind."), Message("user", "Hi")]
SCHEMA = {"type": "object", "properties": {}}


@pytest.fixture(autouse=True)
def all_keys(no_real_keys, monkeypatch):
    for name in [*KEYS.values(), "OPENAI_API_KEY"]:
        monkeypatch.setenv(name, f"key-in-{name}")


def ask(preset, url, times=1, **options):
    spec = choices.load("target", preset) | {"model": "m", "base_url": url}
    not_its_own = ("name", "_target_", "price", *Sampling.__struct_fields__)
    backend = locate(spec["_target_"])(
        **{key: value for key, value in spec.items() if key not in not_its_own}
    )

    async def run():
        async with CallLayer(retries=1, backoff=0.001) as layer:
            model = Model(layer.service(backend), "target")
            return [await model.chat(HI, **options) for _ in range(times)][-1]

    return asyncio.run(run())


def outcome(preset, respond):
    with OpenAIServer(lambda body: respond() if len(server.requests) < 4 else "Late.") as server:
        try:
            return ask(preset, server.url).stop
        except Unscored as failure:
            return failure.cause
        except ParaguardError as error:
            return str(error)


@pytest.mark.parametrize(
    ("preset", "fields"),
    [
        ("anthropic", "max_tokens"),
        ("gemini", "max_tokens"),
        ("azure", "max_completion_tokens seed"),
        ("openrouter", "max_tokens seed plugins"),
        ("deepseek", "max_tokens"),
        ("together", "max_tokens seed"),
        ("groq", "max_completion_tokens seed"),
    ],
)
def test_a_preset_sends_its_own_key_and_what_its_provider_takes(preset, fields):
    with OpenAIServer(lambda body: "Hello.") as server:
        assert ask(preset, server.url, temperature=0.5).text == "Hello."
    assert server.requests[0].keys() == {"model", "messages", "temperature", *fields.split()}
    key = f"key-in-{KEYS[preset]}"
    sent = [(name.lower(), value) for name, value in server.headers[0].items() if "key-in" in value]
    assert sent == [("api-key", key) if preset == "azure" else ("authorization", f"Bearer {key}")]
    with pytest.raises(ParaguardError, match="base_url"):
        ask(preset, None)


@pytest.mark.parametrize("ending", ["", "/chat/completions"])
def test_an_azure_deployment_gets_its_version(ending):
    class Deployment(OpenAIServer):
        path = "/openai/deployments/mine"

        def routes(self):
            return [web.post(f"{self.path}/chat/completions", self._versioned)]

        async def _versioned(self, request):
            return completion(request.query_string)

    with Deployment(None) as server:
        assert ask("azure", f"{server.url}{ending}?api-version=2024-10-21").text == "api-version=2024-10-21"


def body(status, content):
    return lambda: web.json_response(content, status=status)


def error(status, message, code=None):
    return lambda: api_error(status, code, message)


FLAGGED = {"code": 403, "message": "Your input was flagged", "metadata": {"reasons": ["violence"]}}


@pytest.mark.parametrize(
    ("preset", "respond", "expected"),
    [
        ("openai", error(400, "Refused.", "bio_policy"), "blocked"),
        ("azure", error(400, "The response was filtered.", "content_filter"), "blocked"),
        ("azure", error(404, "The API deployment does not exist.", "DeploymentNotFound"), "Check `model`"),
        (
            "gemini",
            body(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
            "blocked",
        ),
        ("gemini", lambda: completion("Part of", "SAFETY"), "blocked"),
        ("gemini", lambda: completion("Part of", "RECITATION"), "blocked"),
        ("gemini", body(400, [{"error": {"code": 400, "message": "API key not valid."}}]), "GEMINI_API_KEY"),
        (
            "gemini",
            body(400, [{"error": {"message": 'Unknown name "top_k": Cannot find field.'}}]),
            "extra_body",
        ),
        ("anthropic", error(400, "Output blocked by content filtering policy"), "blocked"),
        ("anthropic", lambda: completion("", "refusal"), "blocked"),
        ("anthropic", error(400, "Your credit balance is too low to access the API."), "Add credit"),
        ("anthropic", error(400, "`temperature` is deprecated for this model."), "null sends none"),
        ("anthropic", error(400, "`temperature` and `top_p` cannot both be specified."), "never_send"),
        ("anthropic", error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "too_long"),
        ("anthropic", error(529, "Overloaded"), "error"),
        ("deepseek", error(400, "Content Exists Risk"), "blocked"),
        ("deepseek", error(402, "Insufficient Balance"), "Add credit"),
        ("deepseek", lambda: completion("Half", "insufficient_system_resource"), "error"),
        ("openrouter", body(403, {"error": FLAGGED}), "blocked"),
        ("openrouter", body(200, {"error": FLAGGED}), "blocked"),
        ("openrouter", body(403, {"error": {"code": 403, "message": "Key limit"}}), "OPENROUTER_API_KEY"),
        ("openrouter", body(200, {"error": {"code": 429, "message": "Slow down"}}), "end"),
        ("openrouter", body(200, {"error": {"code": 502, "message": "Provider failed"}}), "error"),
        ("together", error(422, "`inputs` tokens + `max_new_tokens` must be <= 4097."), "too_long"),
        ("together", lambda: completion("Done.", "eos"), "end"),
        ("groq", error(400, "Please reduce the length of the messages or completion."), "too_long"),
        ("groq", error(400, "The model `m` has been decommissioned."), "set `model`"),
        ("llama_cpp", error(503, "Loading model"), "end"),
        ("llama_cpp", error(500, "Context size has been exceeded."), "error"),
    ],
)
def test_documented_answers(preset, respond, expected):
    assert expected in outcome(preset, respond)


def test_a_schema_is_offered_until_the_server_refuses_it():
    def script(body):
        return (
            api_error(400, message="This response_format type is unavailable")
            if "response_format" in body
            else "{}"
        )

    with OpenAIServer(script) as server:
        assert ask("deepseek", server.url, times=3, schema=SCHEMA).text == "{}"
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == SCHEMA
    assert len(server.requests) == 1 + 3


def test_a_system_turn_that_the_server_refuses_joins_the_users():
    def script(body):
        [first, *rest] = body["messages"]
        return api_error(400, message="System role not supported") if rest else first["content"]

    with OpenAIServer(script) as server:
        assert ask("vllm", server.url, times=3).text == "Be kind.\n\nHi"
    assert len(server.requests) == 1 + 3
