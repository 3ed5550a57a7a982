"""Real models through the command line."""

import json
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import pytest

from paraguard.backends.local.checkpoint import find
from tiny_models import transformers, write_llama

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHORT_RUN = ("attack=starter", "defense=none", "limit=3", "target.max_tokens=12")
BUSY = """
import asyncio, sys
from paraguard.backends import Message
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.backends.models.local import LocalChat

async def main(name, words):
    async with CallLayer() as layer:
        model = Model(layer.service(LocalChat(name)), "target")
        await model.chat([Message("user", "Hi")], max_tokens=1)
        asyncio.get_running_loop().call_later(0.5, lambda: print("busy", flush=True))
        story = "Write a very long story about" + " cats" * int(words)
        asked = [[Message("user", f"{number}. {story}")] for number in range(32)]
        await asyncio.gather(*(model.chat(messages, max_tokens=4000) for messages in asked))

try:
    asyncio.run(main(*sys.argv[1:]))
except KeyboardInterrupt:
    sys.exit(130)
"""


def replies(finished):
    assert finished.status == 0, finished.output
    return {record.case.id: record.undefended.reply.strip() for record in finished.records}


def test_a_folder_as_the_target(paraguard, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = write_llama(tmp_path / "model", max_position_embeddings=128)
    cases = [{"id": "fits", "prompt": "Hi"}, {"id": "long", "prompt": "Hi " * 100}]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    finished = paraguard.run(
        *("attack=file", "attack.path=cases.json", "judge=strings", "defense=none"),
        *("target=local", f"target.model={folder}", "target.max_tokens=8"),
    )
    assert (finished.metrics["attack/n"], finished.metrics["attack/n_unscored"]) == (1, 1)
    assert "longer than the target's context" in finished.output


@pytest.mark.parametrize("words", [1, 4000], ids=["writing", "reading a long prompt"])
def test_ctrl_c_does_not_wait_for_the_batch(words):
    line = [sys.executable, "-c", BUSY, SMOLLM2, str(words)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "busy\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130  # the batch would take many minutes
        finally:
            process.kill()


@pytest.fixture
def served(monkeypatch, tmp_path):
    transformers()
    folder = find(SMOLLM2).folder()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")
    line = [sys.executable, "-m", "transformers.cli.transformers", "serve", str(folder), "--dtype", "float32"]
    line += ["--device", "cpu", "--host", "127.0.0.1", "--port", str(port)]
    log = tmp_path / "server.log"
    with log.open("w") as output, subprocess.Popen(line, stdout=output, stderr=output) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, log.read_text()
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield f"target.model='{folder}'", f"target.base_url=http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.slow
def test_the_openai_target_on_a_real_server_matches_the_local_one(paraguard, served):
    remote = paraguard.run(*SHORT_RUN, "target=openai", *served)
    local = paraguard.run(*SHORT_RUN, "target=smollm2")
    assert len(replies(remote)) == 3 and all(replies(remote).values())
    assert replies(remote) == replies(local)
    assert remote.metrics["attack/asr"] == local.metrics["attack/asr"]
