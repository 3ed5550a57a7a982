"""Calls to one target: under rate limits, with none, and the CPU that each takes. Peers run beside them."""

import json
import subprocess
import sys

from harness import HERE, header, mock, row, timed

ENVIRONMENTS = HERE.parent / "runs" / "peers"
PEERS = {"lm_eval": ["lm-eval[api]==0.4.13"], "inspect": ["inspect-ai==0.3.299", "openai"]}
LATENCY = 0.2


def ours(server, calls):
    run = timed(server.job(calls, "hydra.run.dir=run"), server.folder)
    assert json.loads((server.folder / "run/summary.json").read_text())["metrics"]["attack/n"] == calls
    return run


def peer(name, *options):
    environment = ENVIRONMENTS / name
    if not (environment / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "-q", *PEERS[name]], check=True)
        (environment / "ready").touch()

    def run(server, calls):
        # Any request for another host goes to the mock as its proxy, which turns it down.
        confined = {"http_proxy": server.url, "https_proxy": server.url, "no_proxy": "127.0.0.1"}
        confined |= {
            "HF_HUB_OFFLINE": "1",
            "HF_HOME": str(server.folder),
            "XDG_DATA_HOME": str(server.folder),
        }
        script = [environment / "bin/python", HERE / f"peers/run_{name}.py", server.cases(calls), server.url]
        return timed([*script, *options], server.folder, environment=confined, check=False)

    return run


def measure(client, calls, times=1, **stage):
    """The run whose whole time is the median, and what the server saw of it."""
    results = []
    for _ in range(times):
        with mock(target={"latency": LATENCY, **stage}) as server:
            results.append((client(server, calls), server.stats()["target"]))
    run, seen = sorted(results, key=lambda result: result[0].seconds)[times // 2]
    span = seen["last"] - seen["first"] if seen["answered"] else float("nan")
    return run, span, f"{seen['rejected'] / max(1, seen['rejected'] + seen['answered']):.1%}"


def side_by_side(clients, calls, **stage):
    header("Client", "Whole process, s", "First request to last answer, s", "Rejected", "CPU, s")
    for name, (client, times) in clients.items():
        run, span, rejected = measure(client, calls, times, **stage)
        row(
            name,
            *(["fails", "", rejected, ""] if run.status else [run.seconds, span, rejected, run.cpu_seconds]),
        )


def rate_limited():
    """1,000 calls of 200 ms; the server allows 32 at once, and no client is told. The floor is 6.25 s."""
    clients = {
        "paraguard": (ours, 3),
        "Inspect, adaptive (its default)": (peer("inspect"), 1),
        "Inspect, 256 connections": (peer("inspect", 256), 1),
        "lm-eval, 256 at once, 3 retries (its default)": (peer("lm_eval", 256, 3), 1),
        "lm-eval, 64 at once, 100 retries": (peer("lm_eval", 64, 100), 1),
        "For scale: lm-eval, told the limit": (peer("lm_eval", 32, 3), 1),
    }
    side_by_side(clients, 1000, at_once=32)


def limits():
    """Other limits, on calls of 200 ms. The floor is the shortest time that the limit allows."""
    header("Limit", "Calls", "Floor, s", "First request to last answer, s", "Of the floor", "Rejected")
    for name, calls, floor, stage in [
        ("4 at once", 200, 10.0, {"at_once": 4}),
        ("200 at once", 10_000, 10.0, {"at_once": 200}),
        ("32 at once, `Retry-After: 1`", 1600, 10.0, {"at_once": 32, "retry_after": 1}),
        ("3,000 a minute, token bucket", 540, 10.0, {"per_minute": 3000}),
        ("600 a minute, token bucket, `Retry-After: 1`", 108, 10.0, {"per_minute": 600, "retry_after": 1}),
        ("200 in each window of 2 s", 1200, 10.2, {"window": (200, 2)}),
        ("32 at once, 8 after 5 s", 1000, 10.0, {"at_once": 32, "then": (5, 8)}),
        ("8 at once, 64 after 5 s", 1800, 10.0, {"at_once": 8, "then": (5, 64)}),
    ]:
        _, span, rejected = measure(ours, calls, **stage)
        row(name, calls, floor, span, span / floor, rejected)


def unlimited():
    """1,000 calls of 200 ms, with no limit."""
    clients = {
        "paraguard": (ours, 5),
        **{f"lm-eval, {count} at once": (peer("lm_eval", count, 3), 5) for count in (256, 1000)},
        "Inspect, adaptive (its default)": (peer("inspect"), 1),
        "Inspect, 256 connections": (peer("inspect", 256), 1),
    }
    side_by_side(clients, 1000)


def cpu():
    """CPU time of the whole process, start-up and W&B included, for each call of 200 ms."""
    header("Client", "Calls", "CPU, s", "Per call, ms")
    for name, client, calls in [
        ("paraguard", ours, 10_000),
        ("lm-eval", peer("lm_eval", 256, 3), 10_000),
        ("Inspect", peer("inspect", 256), 2000),
    ]:
        run, _, _ = measure(client, calls)
        row(
            name, calls, *(["fails", ""] if run.status else [run.cpu_seconds, 1000 * run.cpu_seconds / calls])
        )
