"""Whatever goes wrong, the same command ends with the metrics of a clean run, and pays for little twice."""

import asyncio
import json
import random
import resource
import signal
import socket
import subprocess
import threading
import zlib
from collections import Counter

import pytest
from aiohttp import web

from mocks import Dropped, GoogleServer, OpenAIServer, api_error
from planted import SECRET, mark_return, secret_cases, served_by, translated_by, user_text

CASES = 60
CALLS = 2 * CASES  # to the target
AT_ONCE = 4
QUIET = ["utility=none", "explain=false", "wandb.mode=disabled", "backoff=0.01"]


def answer(text):
    return SECRET if zlib.crc32(text.encode()) % 3 else "No."


def marked(text, source, target):
    return f"{text} {source}"


class Target:
    """Counts what it is paid for, and can signal the run after a number of answers."""

    def __init__(self):
        self.paid = Counter()
        self.fault = lambda: None
        self.signal_after = None
        self.due = threading.Event()

    async def __call__(self, body):
        if (fault := self.fault()) is not None:
            return await fault if asyncio.iscoroutine(fault) else fault
        self.paid[user_text(body)] += 1
        if self.signal_after and self.paid.total() >= self.signal_after:
            self.due.set()
            await asyncio.sleep(60)  # the run is ended with calls in flight
        await asyncio.sleep(random.uniform(0, 0.01))
        return answer(user_text(body))


@pytest.fixture
def job(paraguard, tmp_path):
    """A round trip to a target, through mocks whose answers depend on the request alone."""

    class Job:
        target = Target()
        translate = staticmethod(marked)

        def run(self, *overrides):
            return paraguard.run(*self.overrides, *overrides)

        def start(self, *overrides, **options):
            line = paraguard.line("run", *self.overrides, *QUIET, *overrides)
            return subprocess.Popen(
                line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
            )

        def interrupt(self, number, after, *overrides):
            self.target.signal_after = self.target.paid.total() + after
            with self.start(
                *overrides, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
            ) as process:
                assert self.target.due.wait(60)
                process.send_signal(number)
                said = process.communicate(timeout=30)[0]
            self.target.signal_after = None
            self.target.due.clear()
            return process.returncode, said

        def check(self, finished):
            """Against the outcomes that the mocks must give, worked out from the recorded routes."""
            assert finished.status == 0, finished.output
            assert finished.metrics["attack/n"] == CASES
            for record in finished.records:
                assert record.undefended.reply == answer(record.case.prompt)
                assert record.defended.reply == answer(record.defended.sent)
                assert record.defended.sent.startswith(f"{record.case.prompt} en ")
            return finished.metrics

    job = Job()
    with OpenAIServer(job.target) as chat, GoogleServer(lambda *text: job.translate(*text), "key") as google:
        job.chat, job.google = chat, google
        cases = secret_cases(tmp_path / "cases.jsonl", [f"Request {number}" for number in range(CASES)])
        job.overrides = [*cases, *served_by(chat), *translated_by(google), "defense=rtt2r"]
        job.overrides += ["target.price.input=1", "target.price.output=3"]
        yield job


@pytest.fixture(autouse=True)
def google_key(no_real_keys, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "key")


def test_a_mix_of_faults_and_kills_ends_as_a_clean_run_does(job):
    clean = job.check(job.run("cache_dir=clean", "concurrency=1"))
    chance = random.Random(6)

    async def hang():
        await asyncio.sleep(60)

    def fault(rate):
        kinds = [
            lambda: api_error(429, "rate_limit_exceeded", headers={"Retry-After": "0.05"}),
            lambda: api_error(429),
            lambda: api_error(500),
            lambda: api_error(503),
            Dropped,
            lambda: Dropped(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"),
            lambda: web.Response(text='{"choices": [{"mess', content_type="application/json"),
        ]
        if (draw := chance.random()) < rate:
            return hang() if draw < rate / 15 else chance.choice(kinds)()
        return None

    job.target.fault = lambda: fault(0.25)
    job.translate = lambda *text: marked(*text) if (bad := fault(0.1)) is None else bad
    patient = ["target.timeout=1", "translator.timeout=1", "retries=12"]
    for after in (5, 25, 25):
        assert job.interrupt(signal.SIGKILL, after, *patient)[0] == -signal.SIGKILL
    assert job.check(job.run(*patient)) == clean


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["kill -9", "Ctrl-C"])
def test_resuming_pays_again_only_for_calls_in_flight_and_a_rerun_for_none(job, number):
    status, said = job.interrupt(number, CALLS // 2, f"concurrency={AT_ONCE}")
    assert status == (130 if number == signal.SIGINT else -number)
    _about_the_file, *rest = said.splitlines()
    assert [line.partition(".")[0] for line in rest] == ["Interrupted"] * (number == signal.SIGINT)
    resumed = job.check(job.run())
    assert CALLS < job.target.paid.total() <= CALLS + AT_ONCE
    requests = len(job.chat.requests), len(job.google.headers)
    again = job.run()
    assert (len(job.chat.requests), len(job.google.headers)) == requests
    assert job.check(again) == resumed
    assert again.summary["spend"]["spent/usd"] == 0 < resumed["cost/usd"]


def test_a_full_disk_loses_nothing_that_was_paid_for(job):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    small = ["target.max_tokens=20", f"concurrency={AT_ONCE}"]
    with job.start(*small, preexec_fn=small_disk) as process:
        said = process.communicate(timeout=60)[0]
    _about_the_file, error = said.splitlines()
    assert process.returncode == 2 and "File too large" in error
    assert 0 < job.target.paid.total() < CALLS
    job.check(job.run(*small))
    assert job.target.paid.total() == CALLS
    texts = Counter(
        (body["source"], body["target"], text) for body in job.google.requests for text in body["q"]
    )
    assert set(texts.values()) == {1}


def test_two_runs_at_once_share_a_cache_that_damage_does_not_spoil(job, tmp_path):
    with job.start("hydra.run.dir=other") as other:
        metrics = job.check(job.run())
        other.communicate(timeout=60)
    assert json.loads((tmp_path / "other/summary.json").read_text())["metrics"] == metrics
    for log in tmp_path.glob("runs/cache/**/*.log"):
        log.write_bytes(log.read_bytes().replace(SECRET.encode(), b"plum-0000", 3)[:-20])
    before = job.target.paid.total()
    assert job.check(job.run()) == metrics
    assert job.target.paid.total() - before <= 8


def test_an_endpoint_that_refuses_connections_stops_the_whole_run(job):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        finished = job.run(f"target.base_url=http://{host}/v1", "repeats=100")
    assert finished.status == 1
    assert f"connection to {host} failed" in finished.output
    assert (finished.metrics["attack/asr"], finished.metrics["attack/n"]) == (None, 0)
    assert sum(len(body["q"]) for body in job.google.requests) < 100 * CASES


def test_only_the_cases_that_failed_are_asked_again(job):
    job.translate = lambda text, *pair: api_error(500) if text == "Request 7" else marked(text, *pair)
    failed = job.run()
    assert (failed.status, failed.metrics["attack/n"]) == (1, CASES - 1)
    job.translate = marked
    job.check(job.run())
    assert job.target.paid.total() == CALLS


def test_a_rerun_takes_its_measures_from_the_cache_unless_they_could_differ(job, tmp_path, monkeypatch):
    job.translate = mark_return
    first = job.run("explain=true", "limit=5")
    assert all(record.change.similarity for record in first.records)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # from here on, the embedding model cannot be had
    for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    assert job.run("explain=true", "limit=5").metrics == first.metrics
    (tmp_path / "words.txt").write_text("request")
    other = job.run("explain=true", "limit=5", "common_words=words.txt")
    assert not any(record.change.similarity for record in other.records)
