"""Downloads, conversions and interruptions, in processes of their own and against a hub on loopback."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from paraguard.backends.local.convert import converted
from paraguard.backends.local.store import made_once
from paraguard.backends.models.local import LocalChat
from paraguard.errors import ParaguardError
from tiny_models import edit_json, write_llama

COMMIT = "c0ffee" * 6 + "c0de"
SCRIPT = """
import asyncio, sys
from pathlib import Path
sys.modules["torch"] = sys.modules["transformers"] = None  # as in the base install
from paraguard.backends import Message
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.errors import ParaguardError
from paraguard.backends.models.local import LocalChat

started = []
sys.addaudithook(lambda event, about: event == "subprocess.Popen" and started.append(about))

async def main(name, calls):
    async with CallLayer(Path(calls)) as layer:
        model = Model(layer.service(LocalChat(name)), "target")
        reply = await model.chat([Message("user", "Hi")], max_tokens=8)
    print(ascii(reply.text), bool(started))

try:
    asyncio.run(main(*sys.argv[1:]))
except ParaguardError as error:
    sys.exit(f"error: {error}")
except KeyboardInterrupt:
    sys.exit(130)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        folder, headers, status = self.server.folder, {"X-Repo-Commit": COMMIT}, 200
        file = self.path.rpartition("/")[2]
        if "/tiny/llama/" not in self.path:
            status, body, headers = 404, b"", {"X-Error-Code": "RepoNotFound"}
        elif self.path.startswith("/api/models/"):
            files = [{"rfilename": path.name} for path in folder.iterdir()]
            body = json.dumps({"id": "tiny/llama", "sha": COMMIT, "siblings": files}).encode()
        else:
            body = (folder / file).read_bytes()
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.server.asked.append(file)
        if self.command == "GET" and file == "model.safetensors" and self.server.stalls:
            self.wfile.write(body[:1000])
            self.server.stalled.set()
            self.rfile.read()  # until the client is gone
        elif self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write_llama(tmp_path / "model")


@pytest.fixture
def hub(folder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.asked, server.stalls, server.stalled = folder, [], False, threading.Event()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(tmp_path):
    def start(model="tiny/llama", calls="calls"):
        line = [sys.executable, "-c", SCRIPT, str(model), str(tmp_path / calls)]
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=tmp_path)

    return start


def test_two_first_runs_at_once_fetch_only_what_is_needed_and_later_ones_nothing(hub, folder, start):
    for unneeded in ("pytorch_model.bin", "consolidated.safetensors", "model.onnx"):
        (folder / unneeded).write_text("large")
    first, second = [process.communicate() for process in [start(), start(calls="other")]]
    assert first[0] == second[0] and first[0].endswith("True\n")
    assert (first[1] + second[1]).count("Converting tiny/llama") == 1
    assert "Downloading model.safetensors of tiny/llama" in first[1] + second[1]
    needed = {"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"}
    assert {path.name for path in folder.iterdir()}.intersection(hub.asked) == needed

    hub.asked.clear()
    assert start(calls="fresh").communicate() == (first[0], "")
    assert start().communicate() == (first[0].replace("True", "False"), "")  # no model is loaded
    assert not hub.asked


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_download_ends_and_the_next_run_is_right(hub, folder, start, how, status):
    hub.stalls = True
    with start() as process:
        try:
            assert hub.stalled.wait(60)
            process.send_signal(how)
            assert process.wait(30) == status
        finally:
            process.kill()
    hub.stalls = False
    reply, errors = start().communicate()
    assert reply and reply == start(folder).communicate()[0], errors


def test_an_unknown_model_and_no_network_are_clear_errors(hub, start):
    assert start("tiny/lama").communicate()[1].startswith("error: tiny/lama is neither a folder nor a model")
    assert start("./no/such/folder").communicate()[1].startswith("error: ./no/such/folder is neither")
    hub.shutdown()
    hub.server_close()
    assert start().communicate()[1].startswith("error: Could not download tiny/llama")


def test_another_architecture_names_the_extra(folder, start):
    edit_json(folder / "config.json", model_type="qwen2")
    assert "(qwen2) needs torch: install paraguard's `convert` extra" in start(folder).communicate()[1]


def test_changed_files_change_the_identity_and_the_conversion(folder):
    before = LocalChat(str(folder))
    identity, conversion = before.identity, converted(before.checkpoint)
    write_llama(folder)
    assert LocalChat(str(folder)).identity == identity

    weights = folder / "model.safetensors"
    times = weights.stat()
    write_llama(folder, seed=1)
    os.utime(weights, ns=(times.st_atime_ns, times.st_mtime_ns))
    after = LocalChat(str(folder))
    assert after.identity != identity
    assert converted(after.checkpoint) != conversion

    edit_json(folder / "tokenizer_config.json", chat_template="{{ messages }}")
    assert LocalChat(str(folder)).identity != after.identity


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"rope_scaling": {"rope_type": "yarn", "factor": 4}}, "yarn"),
        ({"hidden_act": "gelu"}, "gelu"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantised"),
        ({"num_hidden_layers": 2}, "lacks 'model.layers.1"),
    ],
)
def test_what_cannot_be_converted_exactly_is_refused(folder, config, cause):
    edit_json(folder / "config.json", **config)
    with pytest.raises(ParaguardError, match=cause):
        converted(LocalChat(str(folder)).checkpoint)


def test_damaged_or_missing_weights_are_a_clear_error(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(ParaguardError, match="Could not convert"):
        converted(LocalChat(str(folder)).checkpoint)
    weights.unlink()
    with pytest.raises(ParaguardError, match="has no weights"):
        converted(LocalChat(str(folder)).checkpoint)


@pytest.mark.usefixtures("folder")
def test_unfinished_work_is_never_taken_for_finished():
    def fill_the_disk(output):
        (output / "half").touch()
        raise OSError(28, "No space left on device")

    with pytest.raises(ParaguardError, match="No space left"):
        made_once("work", fill_the_disk)
    killed = made_once("other", lambda _: None).with_name("work.partial")
    killed.mkdir()
    (killed / "half").touch()
    done = made_once("work", lambda output: (output / "whole").touch())
    assert [path.name for path in done.iterdir()] == ["whole"]
