"""Services that fail, hang or stop a run, on virtual time and with default settings."""

import asyncio
import random

import pytest

from fakes import ScriptedTranslator
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.calls.translator import Translator
from paraguard.errors import CallFailed, ParaguardError, Transient
from simulated import Simulated, ask_all, in_virtual_time, now, say


def failing(when, after=0.0):
    async def fail():
        await asyncio.sleep(after)
        raise Transient("HTTP 500")

    return lambda server, text: fail() if when(int(text)) else None


HANG = 10**6


@pytest.mark.parametrize("after", [0, 5, HANG], ids=["at once", "slowly", "hangs"])
@pytest.mark.parametrize("good_for", [0, 1])
def test_a_service_that_is_down_ends_the_job_within_a_minute(after, good_for):
    server = Simulated(failing(lambda _: now() >= good_for, after))
    seconds, lost = ask_all(server, 5000)
    assert len(lost) > 3000
    assert seconds < 60
    assert good_for or server.tries.total() < 1500


@pytest.mark.parametrize("after", [0, HANG], ids=["error", "hang"])
@pytest.mark.parametrize("concurrency", [2, None])
@pytest.mark.parametrize(
    "bad", [range(4), range(7, 300, 13), range(280, 300)], ids=["first", "spread", "last"]
)
def test_cases_that_always_fail_take_no_others_with_them(bad, concurrency, after):
    server = Simulated(failing(bad.__contains__, after))
    assert ask_all(server, 300, concurrency=concurrency)[1] == set(bad)
    assert max(server.tries.values()) <= 6


@pytest.mark.parametrize("timeout", [8, 30, 45])
def test_a_hang_is_told_within_a_minute_under_a_short_timeout_too(timeout):
    assert ask_all(Simulated(failing(lambda _: True, HANG), timeout=timeout), 2000)[0] < 60


def test_calls_that_come_late_are_not_blamed_for_one_that_has_long_hung():
    async def work():
        async with CallLayer() as layer:
            model = Model(layer.service(Simulated(failing(lambda n: n == 0, HANG), lambda: 5)), "target")
            await say(model, 1)
            hung = asyncio.create_task(say(model, 0))
            await asyncio.sleep(100)
            replies = await asyncio.gather(*(say(model, number) for number in range(2, 50)))
            hung.cancel()
            return replies

    assert len(in_virtual_time(work())) == 48


def test_a_long_row_of_bad_cases_is_no_outage():
    assert ask_all(Simulated(failing(lambda number: number < 100)), 300)[1] == set(range(100))


def test_a_restart_of_the_server_loses_nothing():
    assert not ask_all(Simulated(failing(lambda _: 0.5 < now() < 14)), 3000)[1]


def test_quick_errors_among_slow_answers_are_no_outage():
    server = Simulated(failing(lambda _: random.random() < 0.2), latency=lambda: 30, timeout=600)
    assert len(ask_all(server, 1000)[1]) <= 1


def test_a_lone_hang_is_tried_again():
    server = Simulated(lambda s, text: asyncio.sleep(HANG) if text == "30" and s.tries[text] == 1 else None)
    assert not ask_all(server, 40)[1]


def test_a_long_timeout_allows_a_long_silence():
    assert not ask_all(Simulated(latency=lambda: 200, timeout=600), 20)[1]


def test_a_bad_key_costs_a_handful_of_requests_and_stops_other_services_too():
    def refuse(server, text):
        raise ParaguardError("bad key")

    target, grader = Simulated(refuse), Simulated()

    async def work():
        async with CallLayer() as layer:
            models = [
                Model(layer.service(server, {"n": n}), "role") for n, server in enumerate((target, grader))
            ]
            calls = [say(model, number) for number in range(500) for model in models]
            return await asyncio.gather(*calls, return_exceptions=True)

    outcomes = in_virtual_time(work())
    assert target.tries.total() == grader.tries.total() == 4
    assert sum(isinstance(outcome, ParaguardError) for outcome in outcomes) == 996


def test_a_layer_that_serves_recovers_from_an_outage():
    async def work():
        async with CallLayer(serving=True) as layer:
            model = Model(layer.service(Simulated(failing(lambda _: now() < 100))), "target")
            during = await asyncio.gather(*(say(model, n) for n in range(50)), return_exceptions=True)
            await asyncio.sleep(100)
            return during, await say(model, 0)

    during, after = in_virtual_time(work())
    assert all(isinstance(outcome, CallFailed) for outcome in during)
    assert after.text == "re: 0"


def test_a_cancelled_call_is_withdrawn_unless_it_is_shared_or_paid_for(tmp_path):
    server = Simulated()

    async def work():
        async with CallLayer(tmp_path, concurrency=1) as layer:
            model = Model(layer.service(server), "target")
            *dropped, kept = (
                asyncio.create_task(say(model, t)) for t in ("sent", "queued", "shared", "shared")
            )
            await asyncio.sleep(0.1)
            for task in dropped:
                task.cancel()
            assert (await kept).text == "re: shared"
            await say(model, "sent")

    in_virtual_time(work())
    assert server.tries == {"sent": 1, "shared": 1}


def test_answers_in_flight_at_a_stop_are_stored(tmp_path):
    server = Simulated(latency=lambda: 45)

    async def work():
        async with CallLayer(tmp_path) as layer:
            task = asyncio.create_task(say(Model(layer.service(server), "target"), 0))
            await asyncio.sleep(1)
            task.cancel()
            raise ParaguardError("stop")

    with pytest.raises(ParaguardError):
        in_virtual_time(work())
    assert not ask_all(server, 1, cache_dir=tmp_path)[1]
    assert server.tries == {"0": 1}


class Batched(ScriptedTranslator):
    batch_size = 64
    batch_characters = 500

    def __init__(self, script):
        super().__init__(script, ["en", "de", "fr"])
        self.batches = []

    async def translate(self, requests):
        self.batches.append(requests)
        await asyncio.sleep(0.1)
        return await super().translate(requests)


def translate_all(backend, count):
    async def work():
        async with CallLayer() as layer:
            translator = Translator(layer.service(backend))
            calls = [translator.translate(f"text {n}", "en", ("de", "fr")[n % 2]) for n in range(count)]
            return await asyncio.gather(*calls, return_exceptions=True)

    return in_virtual_time(work())


def test_batches_are_full_and_keep_to_their_limits():
    backend = Batched(lambda request: f"{request.text} {request.target}")
    assert translate_all(backend, 600) == [f"text {n} {('de', 'fr')[n % 2]}" for n in range(600)]
    assert len(backend.batches) == 10
    for batch in backend.batches:
        assert len({request.target for request in batch}) == 1
        assert len(batch) <= 64 and sum(len(request.text) for request in batch) <= 500


@pytest.mark.parametrize("error", [Transient, CallFailed, KeyError])
def test_one_bad_text_does_not_take_its_batch_with_it(error):
    def script(request):
        if request.text == "text 17":
            raise error("no")
        return request.text

    outcomes = translate_all(Batched(script), 100)
    assert [n for n, outcome in enumerate(outcomes) if outcome != f"text {n}"] == [17]


def test_a_stop_ends_every_batch_that_waits():
    def script(request):
        raise ParaguardError("quota")

    backend = Batched(script)
    assert all(isinstance(outcome, ParaguardError) for outcome in translate_all(backend, 1000))
    assert len(backend.batches) == 4
