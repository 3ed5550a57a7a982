"""The pace of calls, against simulated services. Seconds are virtual, whatever the machine."""

import math
import random

import pytest

from paraguard.errors import RateLimited
from simulated import Queueing, Simulated, ask_all, at_once, fixed_window, sliding_window, token_bucket


def varied(mean):
    return lambda: mean * random.lognormvariate(-0.125, 0.5)


@pytest.mark.parametrize("retry_after", [None, 1])
@pytest.mark.parametrize(("limit", "calls"), [(1, 60), (4, 200), (32, 1600), (100, 5000)])
def test_a_limit_on_concurrency_is_found(limit, calls, retry_after):
    server = Simulated(at_once(limit, retry_after), varied(0.2))
    seconds, lost = ask_all(server, calls)
    assert not lost
    assert seconds <= 1.25 * server.work / limit
    assert server.refused < (0.1 if limit > 1 else 0.25) * server.tries.total()


@pytest.mark.parametrize(("before", "after"), [(32, 8), (6, 50)])
def test_a_limit_that_changes_is_followed(before, after):
    server = Simulated(at_once(lambda now: before if now < 50 else after), varied(2), network=0.08)
    seconds, lost = ask_all(server, 25 * (before + after))
    assert not lost
    assert seconds <= 1.5 * 100


@pytest.mark.parametrize("latency", [0.2, 3])
@pytest.mark.parametrize("tells", [None, math.ceil])
@pytest.mark.parametrize(
    ("limit", "settings", "calls", "floor"),
    [
        (token_bucket, (10, 10), 610, 60),
        (token_bucket, (0.5, 30), 90, 120),
        (fixed_window, (200, 60), 800, 180),
        (sliding_window, (50, 60), 200, 180),
    ],
)
def test_a_limit_per_minute_is_used(limit, settings, calls, floor, tells, latency):
    seconds, lost = ask_all(Simulated(limit(*settings, tells), varied(latency)), calls)
    assert not lost
    assert floor <= seconds <= 1.5 * floor


def test_nothing_is_sent_before_retry_after():
    server = Simulated(fixed_window(0, 1, lambda _: 100))
    seconds, _ = ask_all(server, 50)
    assert server.tries.total() <= 4 + seconds / 100 + 1


@pytest.mark.parametrize(("retry_after", "patience"), [(None, 310), (3600, 1)])
def test_a_limit_that_does_not_lift_ends_the_job(retry_after, patience):
    server = Simulated(at_once(0, retry_after))
    seconds, lost = ask_all(server, 3000)
    assert len(lost) == 3000
    assert seconds < patience
    assert server.tries.total() < 100


def test_a_call_that_is_always_refused_holds_up_no_other():
    def admit(server, text):
        if text == "0":
            raise RateLimited("429")

    assert ask_all(Simulated(admit), 500)[1] == {0}


@pytest.mark.parametrize(("parallel", "latency", "timeout"), [(1, 0.5, 120), (1, 20, 120), (4, 30, 600)])
def test_a_server_that_queues_is_kept_busy_and_never_flooded(parallel, latency, timeout):
    server = Queueing(parallel, latency=lambda: latency * random.uniform(0.7, 1.3), timeout=timeout)
    seconds, lost = ask_all(server, 1000)
    assert (lost, server.timed_out) == (set(), 0)
    assert seconds <= 1.05 * server.work / parallel


def test_a_slow_server_with_room_gets_many_at_once():
    server = Simulated(latency=varied(60), timeout=600)
    assert not ask_all(server, 2000)[1]
    assert server.most_open > 400


@pytest.mark.parametrize("ceiling", [1, 7, 700])
def test_concurrency_is_a_ceiling(ceiling):
    server = Simulated()
    ask_all(server, 4 * ceiling, concurrency=ceiling)
    assert server.most_open == ceiling
