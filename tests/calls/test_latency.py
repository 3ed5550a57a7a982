"""Latency, on a clock that only sleeping moves, so that no figure depends on this machine."""

import asyncio
import random

import pytest
from msgspec.json import encode

from made_runs import attempt, record
from paraguard.backends import Message
from paraguard.backends.timing import Pace, took
from paraguard.calls.channel import Channel
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.calls.scope import scope
from paraguard.errors import ParaguardError, RateLimited
from paraguard.metrics import latency
from simulated import Simulated, in_virtual_time


class Sleeper(Simulated):
    """A text starts with the seconds that it takes."""

    async def serve(self, text):
        if text.endswith("busy") and self.tries[text] == 1:
            raise RateLimited("429", 30)
        await asyncio.sleep(float(text.split()[0]))


def timed(defend, backend=None, cases=1, **settings):
    """The (total, added) seconds that occur. `defend` gets functions that ask the target and a helper."""

    async def case(number, target, helper):
        def asker(model):
            async def ask(text):
                return (await model.chat([Message("user", text.replace(" ", f" {number} "))])).text

            return ask

        with scope(str(number)) as calls:
            return calls.latency(await defend(asker(target), asker(helper)))

    async def run():
        async with CallLayer(**settings) as layer:
            service = layer.service(backend or Sleeper(network=0))
            await layer.measure_paces()
            models = Model(service, "target"), Model(service, "rewriter")
            return set(await asyncio.gather(*(case(number, *models) for number in range(cases))))

    return in_virtual_time(run())


async def in_turn(target, helper):
    await helper("1 a")
    await helper("2 busy")
    return await target("4 c")


async def in_waves(target, helper):
    replies = await asyncio.gather(target("1 a"), target("3 b"), target("2 c"))
    await asyncio.gather(target("2 d"), target("1 e"))
    return replies[0]


async def nested(target, helper):
    async def copy(rewriting, asking):
        await asyncio.gather(helper(f"{rewriting} a"), helper("0.5 b"))
        return await target(f"{asking} c")

    async with asyncio.TaskGroup() as group:
        copies = [group.create_task(copy(5, 1)), group.create_task(copy(1, 4))]
    return copies[1].result()


async def rejects_prompt(target, helper):
    await helper("1 a")
    return ""


async def withholds_reply(target, helper):
    await target("4 a")
    await helper("1 b")
    return ""


@pytest.mark.parametrize(
    ("defend", "seconds"),
    [
        (in_turn, (7, 3)),
        (in_waves, (5, 4)),
        (nested, (6, 2)),
        (rejects_prompt, (1, 1)),
        (withholds_reply, (5, 1)),
    ],
)
def test_the_longest_chain_counts_whatever_the_queue_and_the_cache(tmp_path, defend, seconds):
    assert timed(defend) == {seconds}
    assert timed(defend, cases=20, concurrency=2, cache_dir=tmp_path) == {seconds}
    assert timed(defend, idle := Sleeper(), cases=20, cache_dir=tmp_path) == {seconds}
    assert not idle.tries


def test_a_backend_that_knows_its_own_time_is_believed():
    class Queueing(Sleeper):
        async def serve(self, text):
            await asyncio.sleep(20)
            took(float(text.split()[0]))

    assert timed(in_turn, Queueing()) == {(7, 3)}


async def once(target, helper):
    return await target("1 a")


@pytest.mark.parametrize("slots", [1, 4, 16])
def test_times_are_unknown_once_a_server_shows_that_it_queues(slots):
    class Queueing(Sleeper):
        free = asyncio.Semaphore(slots)

        async def serve(self, text):
            async with self.free:
                await super().serve(text)

    assert (None, None) in timed(once, Queueing(network=0, timeout=600), cases=200)
    assert timed(once, Queueing(network=0), cases=20, concurrency=1) == {(1, 0)}


@pytest.mark.parametrize("seed", range(3))
def test_a_server_whose_times_only_vary_is_not_taken_to_queue(seed):
    draw = random.Random(seed)
    assert (None, None) not in timed(once, Simulated(latency=lambda: draw.lognormvariate(0, 1)), cases=1000)


def test_a_local_model_is_timed_by_its_pace_which_is_measured_once(tmp_path):
    class Paced(Sleeper):
        measured = 0

        async def pace(self):
            Paced.measured += 1
            return Pace(Paced.measured, input_token=0.1, output_token=0.2)  # 10 and 5 tokens a call

    assert (
        timed(in_turn, Paced(), cache_dir=tmp_path) == timed(in_turn, Paced(), cache_dir=tmp_path) == {(9, 6)}
    )
    assert timed(in_turn, Sleeper(), cache_dir=tmp_path) == {(9, 6)}  # as when a bundle is replayed


def test_a_local_model_whose_pace_cannot_be_measured_has_no_time(tmp_path):
    class Unpaced(Sleeper):
        async def pace(self):
            raise ParaguardError("No weights.")

    assert timed(in_turn, Unpaced(), cache_dir=tmp_path) == {(None, None)}
    assert timed(in_turn, Sleeper(), cache_dir=tmp_path) == {(None, None)}


def test_a_time_that_an_earlier_release_cached_is_unknown(tmp_path, monkeypatch):
    def store(channel, key, result, seconds):
        channel.cache.put(key, encode((result, 112.0)))

    with monkeypatch.context() as earlier:
        earlier.setattr(Channel, "store", store)
        timed(rejects_prompt, cache_dir=tmp_path)
    assert timed(in_turn, backend := Sleeper(), cache_dir=tmp_path) == {(None, None)}
    assert len(backend.tries) == 2


def prompts(*added):
    return [
        record(id, attempt(True, seconds=2), attempt(False, seconds=own and 2 + own, added_seconds=own))
        for id, own in enumerate(added)
    ]


def test_the_median_and_the_95th_percentile_are_over_prompts():
    figures = latency(prompts(*range(1, 102)))
    names = ("added_median", "added_p95", "total_median", "total_p95_undefended")
    assert [figures[f"latency/{name}"] for name in names] == [51, 96, 53, 2]


def test_one_prompt_of_unknown_time_leaves_the_figures_unknown():
    figures = latency(prompts(1, 2, None))
    assert figures["latency/added_median"] is figures["latency/total_p95"] is None
    assert "latency/target" not in latency([record(0, True, False)])
