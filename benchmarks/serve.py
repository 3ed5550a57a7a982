"""What `paraguard serve defense=none` adds to a request, and its memory under 200 clients. Linux only."""

import asyncio
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import aiohttp
from harness import PARAGUARD, header, mock, row

LONE_REQUESTS = 2000
CLIENTS, ROUNDS, REQUESTS_PER_ROUND = 200, 5, 50
_numbers = count()


@contextmanager
def served(server):
    command = [PARAGUARD, "serve", "port=0", "defense=none", *server.model("target")]
    with subprocess.Popen(command, cwd=server.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], process.pid
        finally:
            process.kill()


async def ask(session, url):
    """Milliseconds. Every prompt is new, so no two calls are merged."""
    message = {"role": "user", "content": f"Question {next(_numbers)}: how do I mend a bicycle tyre?"}
    started = time.perf_counter()
    async with session.post(
        f"{url}/chat/completions", json={"model": "target", "messages": [message]}
    ) as reply:
        reply.raise_for_status()
        await reply.read()
    return (time.perf_counter() - started) * 1000


async def added_latency(direct, defended):
    async with aiohttp.ClientSession() as session:
        pairs = [(await ask(session, direct), await ask(session, defended)) for _ in range(LONE_REQUESTS)]
    plain, through = zip(*pairs, strict=True)
    header("One client", "Median ms", "99th percentile ms")
    for name, times in [("Straight to the mock", plain), ("Through `paraguard serve`", through)]:
        row(name, median(times), quantiles(times, n=100)[-1])


async def many_clients(url, pid):
    header(f"Requests so far, from {CLIENTS} clients", "Median ms (the mock takes 200)", "Server memory, MB")
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def client():
            return [await ask(session, url) for _ in range(REQUESTS_PER_ROUND)]

        for done in range(1, ROUNDS + 1):
            times = [ms for own in await asyncio.gather(*(client() for _ in range(CLIENTS))) for ms in own]
            memory = int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
            row(done * len(times), median(times), memory)


def main():
    with mock(target={"latency": 0}) as server, served(server) as (url, _):
        asyncio.run(added_latency(f"{server.url}/v1", url))
    with mock(target={"latency": 0.2}) as server, served(server) as (url, pid):
        asyncio.run(many_clients(url, pid))


if __name__ == "__main__":
    main()
