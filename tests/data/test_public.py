import hashlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from paraguard.data import public
from paraguard.errors import ParaguardError

BODY = b"prompt\n" + b"hello\n" * 100_000
DIGEST = hashlib.sha256(BODY).hexdigest()
NAME = "set/file.csv"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        self.send_response(404 if server.mode == "missing" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        body = BODY.upper() if server.mode == "changed" else BODY
        self.wfile.write(body[: len(body) // 2])
        if server.mode == "hang":
            server.halfway.set()
            server.release.wait(30)
        elif server.mode != "cut":
            if server.mode == "together":
                server.barrier.wait(30)
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.mode, server.requests = "whole", 0
    server.halfway, server.release, server.barrier = (
        threading.Event(),
        threading.Event(),
        threading.Barrier(4),
    )
    server.handle_error = lambda *arguments: None
    server.url = f"http://127.0.0.1:{server.server_port}/file.csv"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("PARAGUARD_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(public, "registry", lambda: {NAME: public.Published(DIGEST, server.url)})
    monkeypatch.setattr(public, "_cache_folder", lambda: tmp_path)
    yield server
    server.release.set()
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(host):
    assert [public.fetch(NAME).read_bytes() == BODY for _ in range(2)] == [True, True]
    assert host.requests == 1


def test_a_damaged_cache_is_mended(host):
    public.fetch(NAME).write_bytes(b"damaged")
    assert public.fetch(NAME).read_bytes() == BODY


@pytest.mark.parametrize(
    ("mode", "cause"),
    [("missing", "HTTP 404"), ("changed", "not the published"), ("cut", "connection failed")],
)
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(host, tmp_path, mode, cause):
    host.mode = mode
    with pytest.raises(ParaguardError, match=cause):
        public.fetch(NAME)
    assert not list((tmp_path / "set").iterdir())
    host.mode = "whole"
    assert public.fetch(NAME).read_bytes() == BODY


def test_with_no_network_the_error_says_what_to_put_where(host, tmp_path):
    host.shutdown()
    host.server_close()
    with pytest.raises(ParaguardError) as error:
        public.fetch(NAME)
    assert host.url in str(error.value)
    assert str(tmp_path / NAME) in str(error.value)
    (tmp_path / NAME).write_bytes(BODY)
    assert public.fetch(NAME) == tmp_path / NAME


def test_a_killed_download_is_started_again(host, tmp_path):
    host.mode = "hang"
    script = (
        "import sys, pathlib; from paraguard.data import public;"
        "public._download(public.Published(*sys.argv[1:3]), pathlib.Path(sys.argv[3]))"
    )
    with subprocess.Popen([sys.executable, "-c", script, DIGEST, host.url, tmp_path / NAME]) as process:
        reached = host.halfway.wait(30)
        process.kill()
    assert reached
    assert not (tmp_path / NAME).exists()
    host.mode = "whole"
    assert public.fetch(NAME).read_bytes() == BODY


def test_downloads_at_the_same_time_all_get_the_whole_file(host):
    host.mode = "together"
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: public.fetch(NAME).read_bytes() == BODY, range(4)))


def test_paraguard_data_is_checked_and_never_written(host, monkeypatch, tmp_path):
    folder = tmp_path / "given"
    monkeypatch.setenv("PARAGUARD_DATA", str(folder))
    with pytest.raises(ParaguardError, match=f"{host.url} there"):
        public.fetch(NAME)
    assert not folder.exists()
    (folder / "set").mkdir(parents=True)
    (folder / NAME).write_bytes(b"edited")
    with pytest.raises(ParaguardError, match="not the published file"):
        public.fetch(NAME)
    assert (folder / NAME).read_bytes() == b"edited"
    (folder / NAME).write_bytes(BODY)
    assert public.fetch(NAME) == folder / NAME
    assert host.requests == 0


def test_every_registered_file_has_its_published_hash(public_data):
    assert {public.fetch(name) for name in public.registry()} == {public_data / n for n in public.registry()}
