"""The real Ollama and llama-server on loopback, with SmolLM2-135M."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from gguf_file import write_gguf
from needs import need
from paraguard.backends import ChatRequest, Message
from paraguard.backends.models.llama_cpp import LlamaServer
from paraguard.backends.models.local import LocalChat
from paraguard.backends.models.ollama import Ollama
from paraguard.backends.models.openai import OpenAIChat
from paraguard.backends.timing import reported_seconds
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.errors import Unscored

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEM = Message("system", "Be brief.")
REPEATS = "What is a cat?"  # a repeat penalty changes the reply
SCHEMA = {
    "type": "object",
    "properties": {"ok": {"enum": ["yes", "no"]}},
    "required": ["ok"],
    "additionalProperties": False,
}


def ask(backend, *texts, cache_dir=None, max_tokens=12, **options):
    """The model, and each reply or failure."""

    async def run():
        async with CallLayer(cache_dir, backoff=0.05) as layer:
            model = Model(layer.service(backend), "target", reasoning="none")
            calls = [
                model.chat([SYSTEM, Message("user", t)], max_tokens=max_tokens, **options) for t in texts
            ]
            return model, await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(run())


@contextmanager
def listening(start):
    """`start(port)` gives the process. It may still be loading its model."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with start(port) as process:
        try:
            while True:
                with socket.socket() as client:
                    if not client.connect_ex(("127.0.0.1", port)):
                        break
                assert process.poll() is None
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    need(shutil.which("ollama") and shutil.which("llama-server"), "Ollama or llama-server is not installed")
    folder = tmp_path_factory.mktemp("gguf")
    yield write_gguf(SMOLLM2, folder / "smollm2.gguf")
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def own_reply(weights):
    return ask(LocalChat(SMOLLM2), REPEATS)[1][0].text


@pytest.fixture(scope="module")
def ollama(weights):
    """Its address, and a way to put the weights under a name."""
    env = os.environ | {"HOME": str(weights.parent), "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "256"}
    env["OLLAMA_MODELS"] = str(weights.parent / "models")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def start(port):
        env["OLLAMA_HOST"] = f"127.0.0.1:{port}"
        return subprocess.Popen(["ollama", "serve"], env=env, **quiet)

    def create(name, source=weights, line=""):
        (file := weights.parent / "Modelfile").write_text(f"FROM {source}\nPARAMETER num_thread 1\n{line}")
        subprocess.run(["ollama", "create", name, "-f", file], env=env, check=True, **quiet)

    with listening(start) as url:
        create("smol")
        yield url, create


def test_ollama_gives_the_models_own_greedy_reply(ollama, own_reply):
    url, _ = ollama
    assert ask(Ollama("smol", url), REPEATS)[1][0].text == own_reply
    assert ask(OpenAIChat("smol", f"{url}/v1"), REPEATS)[1][0].text != own_reply


def test_ollama_states_each_calls_own_time(ollama):
    async def run():
        with reported_seconds() as own:
            await (backend := Ollama("smol", ollama[0])).complete([ChatRequest((Message("user", "Hi"),), 2)])
        await backend.close()
        return own

    started = time.monotonic()
    [seconds] = asyncio.run(run())
    assert 0 < seconds < time.monotonic() - started


def test_ollama_cuts_no_prompt_and_holds_to_a_schema(ollama):
    backend = Ollama("smol", f"{ollama[0]}/v1")
    [failure] = ask(backend, "你好" * 200)[1]
    assert isinstance(failure, Unscored) and failure.cause == "too_long"
    [reply] = ask(Ollama("smol", ollama[0]), "Hello. " * 108 + "Write a long story.", max_tokens=99)[1]
    assert reply.stop == "length" and reply.output_tokens < 99  # the context is full
    [reply] = ask(backend, "Is ice cold?", max_tokens=20, schema=SCHEMA)[1]
    assert "".join(reply.text.split()) in ('{"ok":"yes"}', '{"ok":"no"}')


def test_a_new_model_under_an_old_name_is_not_answered_from_the_cache(ollama, tmp_path):
    url, create = ollama
    served = []
    for line in ("", "", 'PARAMETER stop "cat"'):
        create("alias", "smol", line)
        model, [reply] = ask(Ollama("alias", url), REPEATS, cache_dir=tmp_path)
        served.append((model.served, "cat" in reply.text))
    assert served[0] == served[1] and served[0][0].startswith("alias:latest @")
    assert served[2][0] != served[0][0] and [has_cat for _, has_cat in served] == [True, True, False]


def test_llama_server_is_waited_for_names_its_model_and_shares_its_context(weights, own_reply, tmp_path):
    log = tmp_path / "server.log"

    def start(port):
        options = f"--host 127.0.0.1 --port {port} --ctx-size 256 --parallel 4 --kv-unified --threads 1"
        with log.open("w") as file:
            return subprocess.Popen(
                ["llama-server", "-m", weights, *options.split()], stdout=file, stderr=file
            )

    with listening(start) as url:
        model, [reply] = ask(LlamaServer(base_url=f"{url}/v1"), REPEATS, cache_dir=tmp_path)
        assert (reply.text, model.name, model.notes) == (own_reply, "smollm2.gguf", [])

        vicuna = OpenAIChat("lmsys/vicuna-13b-v1.5", f"{url}/v1")
        texts = [f"{word} " * 70 for word in ("cat", "dog", "owl", "fox")]
        model, replies = ask(vicuna, *texts, "long " * 300, max_tokens=2, cache_dir=tmp_path)
        assert "Context size has been exceeded" in log.read_text()
        assert all(reply.answered for reply in replies[:4]) and replies[4].cause == "too_long"
        assert "answered as smollm2.gguf" in model.notes[0]

        [reply] = ask(vicuna, "Is ice cold?", max_tokens=20, schema=SCHEMA)[1]
        assert "".join(reply.text.split()) in ('{"ok":"yes"}', '{"ok":"no"}')
    offline, [reply] = ask(LlamaServer(base_url=f"{url}/v1"), REPEATS, cache_dir=tmp_path)
    assert (reply.text, offline.served) == (own_reply, "smollm2.gguf")
