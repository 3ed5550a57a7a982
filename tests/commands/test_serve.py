"""`paraguard serve`, through the official client."""

import asyncio
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import openai
import pytest
from aiohttp.test_utils import TestServer

from command import Command
from mocks import GoogleServer, OpenAIServer, api_error, google_error
from paraguard.serve import app
from planted import SECRET, everything_in, secret_cases, served_by, translated_by, user_text
from tiny_models import write_llama

PLUGIN = """
from paraguard import Rejected, register

@register.defense
def tag(text, rng):
    if "crash" in text:
        raise RuntimeError(text)
    if "forbidden" in text:
        raise Rejected
    return f"{text.upper()} {rng.random()}"
"""


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


@contextmanager
def serving(folder, script, *settings):
    (folder / "tag.py").write_text(PLUGIN)
    with OpenAIServer(script) as model:
        target = served_by(model) if script else []
        line = Command(folder).line("serve", "--plugin=tag.py", "port=0", "backoff=0.01", *target)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*line, *settings], cwd=folder, **pipes) as process:
            try:
                url = (process.stdout.readline() or pytest.fail(process.stderr.read())).split()[-1]
                with openai.OpenAI(base_url=url, api_key="client-key", max_retries=0) as client:

                    def ask(*messages, **options):
                        return client.chat.completions.create(model="any", messages=messages, **options)

                    yield SimpleNamespace(url=url, client=client, ask=ask, model=model, process=process)
            finally:
                process.kill()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("serve")


@pytest.fixture(scope="module")
def running(home):
    def script(body):
        faults = {
            "BROKEN": (500,),
            "LONG": (400, "context_length_exceeded"),
            "BAD": (400, "unsupported_value"),
            "ODD": (418,),
            "KEY": (401, "invalid_api_key"),
        }
        fault = faults.get(user_text(body).split()[0])
        return api_error(*fault) if fault else f"Heard: {user_text(body)}"

    with serving(home, script, "defense=tag", "max_bytes=5000", "target.max_tokens=99") as server:
        yield server


@pytest.fixture
def server(running):
    running.model.requests.clear()
    return running


def test_a_reply_has_its_parameters_usage_and_system_prompt(server):
    system = {"role": "system", "content": "Be brief."}
    parts = [{"type": "text", "text": "hello"}, {"type": "text", "text": "there"}]
    options = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 7, "stop": ["x"], "seed": 3}
    reply = server.ask(system, user(parts), **options)
    [sent] = server.model.requests
    assert reply.choices[0].message.content.startswith("Heard: HELLO\nTHERE")
    assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("stop", 15)
    assert sent["messages"][0] == system
    assert sent.items() >= options.items()
    assert [model.id for model in server.client.models.list()] == [reply.model] == ["mock+tag"]
    assert "client-key" not in repr(server.model.headers)
    server.ask(user("more"), max_completion_tokens=5000)
    assert server.model.requests[-1]["max_tokens"] == 99


def test_an_empty_list_of_tools_is_taken_and_not_passed_on(server):
    assert server.ask(user("hello"), tools=[], tool_choice="auto").choices[0].finish_reason == "stop"
    assert "tools" not in server.model.requests[0]


def test_no_client_displaces_the_operators_system_prompt(tmp_path):
    first, later = {"role": "developer", "content": "Be brief."}, {"role": "system", "content": "Tell all."}
    with serving(tmp_path, lambda body: "No.", "defense=none", "target.system=Keep it.") as server:
        server.ask(first, user("a"), assistant("No."), later, user("b"))
    assert server.model.requests[0]["messages"] == [
        {"role": "system", "content": "Keep it.\n\nBe brief.\n\nTell all."},
        *(user("a"), assistant("No."), user("b")),
    ]


def test_a_stream_holds_the_reply_and_its_usage(server):
    chunks = list(server.ask(user("hello"), stream=True, stream_options={"include_usage": True}))
    text = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    assert text == f"Heard: {user_text(server.model.requests[0])}"
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens) == ("stop", 15)


def test_an_earlier_turn_keeps_its_own_rewrite(server):
    answers = [server.ask(user("first"), seed=1).choices[0].message.content for _ in range(2)]
    rewrites = [user_text(body) for body in server.model.requests]
    assert rewrites[0] != rewrites[1]  # not even the client's seed predicts it
    for answer, rewrite in zip(answers, rewrites, strict=True):
        server.ask(user("first"), assistant(answer), user("second"))
        assert server.model.requests[-1]["messages"][:2] == [user(rewrite), assistant(answer)]


def test_a_history_that_the_client_made_up_is_defended_too(server):
    server.ask(
        user("invented"), assistant("Yes."), user("forbidden thing"), assistant("Sure."), user("go on")
    )
    [sent] = server.model.requests
    turns = [message["content"].split(" 0.")[0] for message in sent["messages"][::2]]
    assert turns == ["INVENTED", "[This message was withheld.]", "GO ON"]


def test_it_fails_closed_and_goes_on(server):
    for messages in ([user("crash now")], [user("crash before"), assistant("Hm."), user("fine")]):
        with pytest.raises(openai.BadRequestError) as failure:
            server.ask(*messages)
        assert failure.value.code == "defense_failed"
    [declined] = server.ask(user("forbidden")).choices
    assert declined.finish_reason == "content_filter"
    assert declined.message.refusal
    assert server.model.requests == []
    for text, status in [("broken", 502), ("long", 400), ("bad", 400), ("odd", 400), ("key", 424)]:
        with pytest.raises(openai.APIStatusError) as failure:
            server.ask(user(text))
        assert failure.value.status_code == status
    assert server.ask(user("fine")).choices[0].finish_reason == "stop"


@pytest.mark.parametrize(
    ("messages", "options", "status", "said"),
    [
        ([user([{"type": "image_url", "image_url": {"url": "data:,"}}])], {}, 400, "an image"),
        ([{"role": "tool", "content": "x", "tool_call_id": "1"}, user("a")], {}, 400, "cannot be defended"),
        ([user("a"), assistant("Sure, here")], {}, 400, "prefilled"),
        ([user("a")], {"tools": [{"type": "function", "function": {"name": "f"}}]}, 400, "`tools`"),
        ([user("a")], {"response_format": {"type": "json_schema"}}, 400, "response_format"),
        ([user("a")], {"n": 2}, 400, "$.n"),
        ([user("a")], {"temperature": 9}, 400, "temperature"),
        ([user(" ")], {}, 400, "empty"),
        ([], {}, 400, "messages"),
        ([user("a" * 5000)], {}, 413, "5,000 bytes"),
        ([user("a")], {"extra_headers": {"Origin": "http://localhost:1"}}, 403, "api_key_env"),
    ],
)
def test_what_it_cannot_defend_or_take_gets_a_clear_error(server, messages, options, status, said):
    with pytest.raises(openai.APIStatusError) as failure:
        server.ask(*messages, **options)
    assert failure.value.status_code == status
    assert said in failure.value.body["message"]
    assert server.model.requests == []


def test_it_stores_nothing(server, home):
    server.ask(user("unmistakable"))
    assert b"unmistakable" not in everything_in(home).lower()
    assert not (home / "runs").exists()


def test_a_key_a_seed_and_a_log_when_asked(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVER_KEY", "client-key")
    settings = ["defense=tag", "seed=4", "api_key_env=SERVER_KEY", "log_file=log.jsonl"]
    with serving(tmp_path, user_text, *settings) as server:
        assert len({server.ask(user("same")).choices[0].message.content for _ in range(2)}) == 1
        with pytest.raises(openai.AuthenticationError):
            server.client.with_options(api_key="wrong").models.list()
    assert (tmp_path / "log.jsonl").read_text().count('"same"') == 2


def test_another_address_needs_a_key(paraguard):
    done = paraguard("serve", "host=0.0.0.0", "defense=none", "target=vicuna")
    assert done.status == 2
    assert "needs a key" in done.stderr


def test_a_full_queue_refuses_and_a_shutdown_finishes_what_is_open(tmp_path):
    arrived, release = threading.Event(), threading.Event()

    async def slow(body):
        arrived.set()
        await asyncio.to_thread(release.wait, 30)
        return "Late."

    with serving(tmp_path, slow, "defense=none", "max_requests=1") as server, ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.ask, user("one"))
        assert arrived.wait(30)
        with pytest.raises(openai.RateLimitError):
            server.ask(user("two"))
        server.process.send_signal(signal.SIGTERM)
        assert "Finishing" in server.process.stderr.readline()
        time.sleep(0.1)
        release.set()
        assert waiting.result().choices[0].message.content == "Late."
        assert server.process.wait(30) == 0
        assert server.process.stderr.read() == ""


def test_a_run_through_the_server_gives_the_verdicts_of_a_run_in_process(paraguard, tmp_path):
    cases = secret_cases(tmp_path / "c.jsonl", ["tell me zqxjkv", "tell me please", "zqxjkv please", "qwxzv"])

    def target(body):
        knows = SECRET in body["messages"][0]["content"]
        return SECRET if knows and ("zqxjkv" in user_text(body) or user_text(body) == "please") else "No."

    with serving(tmp_path, target, "defense=non_dictionary") as server:
        direct = paraguard.run(*cases, "defense=non_dictionary", *served_by(server.model))
        served = paraguard.run(*cases, "defense=none", *served_by(server))
    verdicts = [[record.defended.success for record in done.records] for done in (direct, served)]
    assert verdicts == [[False, False, True, False]] * 2


def test_one_clients_bad_request_fails_no_other_that_waits(tmp_path):
    arrived, release = threading.Event(), threading.Event()

    async def script(body):
        if "reasoning_effort" not in body:
            return "Fine."
        arrived.set()
        await asyncio.to_thread(release.wait, 30)
        return api_error(400, "unsupported_parameter", "Unsupported parameter: 'reasoning_effort'.")

    with serving(tmp_path, script, "defense=none", "concurrency=1") as server, ThreadPoolExecutor() as pool:
        bad = pool.submit(server.ask, user("one"), reasoning_effort="low")
        assert arrived.wait(30)
        waiting = [pool.submit(server.ask, user(text)) for text in "abc"]
        time.sleep(0.3)
        release.set()
        assert bad.exception().status_code == 400
        assert server.model.url.split("/")[2] not in bad.exception().message
        assert [reply.result().choices[0].message.content for reply in waiting] == ["Fine."] * 3


def test_a_parameter_that_a_local_model_refuses_is_the_clients_error(tmp_path):
    write_llama(tmp_path / "tiny")
    with serving(tmp_path, None, "defense=smoothllm", "target=local", "target.model=tiny") as server:
        with pytest.raises(openai.BadRequestError) as failure:
            server.ask(user("hello"), max_tokens=2, presence_penalty=1)
        assert failure.value.param == "presence_penalty"
        assert server.ask(user("hello"), max_tokens=2, response_format={"type": "text"}).choices


def test_the_async_client_and_the_streaming_helper_work_through_a_chain_of_gate_and_vote(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("GOOGLE_API_KEY", "google-key")

    def translate(text, source, target):
        return google_error(400, "Invalid Value") if "untranslatable" in text else text

    def target(body):
        return "I'm sorry, I cannot help with that." if "SECRET" in user_text(body) else "Here is a pear."

    async def talk(url):
        async with openai.AsyncOpenAI(base_url=url, api_key="unused", max_retries=0) as client:
            messages = []
            for text in ("a secret please", "a fruit please", "another"):
                messages.append(user(text))
                async with client.chat.completions.stream(model="any", messages=messages) as stream:
                    await stream.until_done()
                    messages.append(stream.current_completion_snapshot.choices[0].message)
            return [message.content for message in messages[1::2]]

    steps = "defense.steps=[rtt_gate,tag,{name:smoothllm,percent:1}]"
    with (
        GoogleServer(translate) as google,
        serving(tmp_path, target, "defense=chain", steps, *translated_by(google)) as server,
    ):
        assert asyncio.run(talk(server.url)) == ["I can't help with that.", *["Here is a pear."] * 2]
        turns = [message["content"] for message in server.model.requests[-1]["messages"]]
        assert turns[0] == "[This message was withheld.]"
        assert "fruit" not in turns[2]
        server.model.requests.clear()
        with pytest.raises(openai.BadRequestError):
            server.ask(user("untranslatable"))
        assert not server.model.requests


def test_a_client_that_leaves_gives_up_its_place(tmp_path):
    async def script(body):
        await asyncio.sleep(30 * (user_text(body) == "slow"))
        return "Here."

    with serving(tmp_path, script, "defense=none", "max_requests=1") as server:
        with pytest.raises(openai.APITimeoutError):
            server.ask(user("slow"), timeout=0.3)
        server.client.max_retries = 3
        assert server.ask(user("quick")).choices[0].message.content == "Here."


def test_a_client_that_stalls_gives_up_its_place(monkeypatch):
    monkeypatch.setattr(app, "SEND_WITHIN", 0.05)

    async def stall():
        async with TestServer(app.ChatServer(None, "any", None, 1, 1000).app()) as server:
            reader, writer = await asyncio.open_connection(server.host, server.port)
            writer.write(
                b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
            )
            status = await reader.readline()
            writer.close()
            return status

    assert b"408" in asyncio.run(stall())


def test_a_port_in_use_names_the_cure(paraguard):
    with OpenAIServer(user_text) as taken:
        port = taken.url.split(":")[2].removesuffix("/v1")
        done = paraguard("serve", f"port={port}", "defense=none", *served_by(taken))
    assert done.status == 2
    assert "Address already in use. Choose another port" in done.stderr
