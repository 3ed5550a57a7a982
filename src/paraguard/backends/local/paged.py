"""Chat on OpenVINO, for Llama models on a CPU. A request joins the running batch as soon as it comes.

OpenVINO holds Python's lock for the whole of a step, so it works in a process of its own.
"""

import asyncio
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from itertools import count
from queue import SimpleQueue
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec

from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.chat_format import ChatFormat
from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.backends.local.convert import converted_for_openvino
from paraguard.backends.local.generation import Generation
from paraguard.backends.local.orders import Order, Score, Stop, Write
from paraguard.concurrency import in_daemon
from paraguard.errors import ParaguardError

Listener = Callable[[Any], bool]  # takes each output for its order, and says if it wants no more


class PagedEngine:
    def __init__(self, checkpoint: Checkpoint, precision: str) -> None:
        self._checkpoint = checkpoint
        self._precision = precision
        self._worker: Future[_Worker] | None = None

    async def generate(self, generations: Sequence[Generation]) -> None:
        await self._carry_out([(partial(self._order, g), g.write) for g in generations])

    async def score(self, sequences: Sequence[Tokens], format: ChatFormat) -> list[list[float]]:
        return await self._carry_out([(partial(Score, format.ids(s)), lambda _: True) for s in sequences])

    async def close(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.add_done_callback(lambda _: None if worker.exception() else worker.result().kill())

    def _order(self, g: Generation, number: int) -> Write:
        prompt = g.format.ids(g.prompt)
        return Write(prompt, g.limit, g.temperature, g.top_p, g.seed, g.format.end_ids, number)

    async def _carry_out(self, orders: Sequence[tuple[Callable[[int], Order], Listener]]) -> list[Any]:
        if not orders:
            return []
        self._worker = self._worker or in_daemon(partial(_Worker, self._checkpoint, self._precision))
        worker = await asyncio.wrap_future(self._worker)
        return await asyncio.gather(*(asyncio.wrap_future(worker.send(*order)) for order in orders))


class _Worker:
    def __init__(self, checkpoint: Checkpoint, precision: str) -> None:
        folder = converted_for_openvino(checkpoint, precision)
        self._name = checkpoint.name
        self._numbers = count()
        self._open: dict[int, tuple[Listener, Future[Any]]] = {}
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._failure: ParaguardError | None = None
        self._lock = threading.Lock()
        errors = TemporaryFile()  # noqa: SIM115  (closed by the listener)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "paraguard.backends.local.paged_worker", folder, precision],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # Ctrl-C is this process's to handle; the worker ends with its input
        )
        in_daemon(self._send_orders)
        in_daemon(partial(self._listen, errors))

    def send(self, order: Callable[[int], Order], listener: Listener) -> Future[Any]:
        """Its last output."""
        number, last = next(self._numbers), Future[Any]()
        with self._lock:
            if self._failure:
                raise self._failure
            self._open[number] = listener, last
        self._orders.put(order(number))
        last.add_done_callback(lambda _: self._withdraw(number))
        return last

    def kill(self) -> None:
        self._process.kill()

    def _withdraw(self, number: int) -> None:
        self._open.pop(number, None)
        self._orders.put(Stop(number))

    def _send_orders(self) -> None:
        assert self._process.stdin
        with self._process.stdin as pipe:
            while order := self._orders.get():
                pipe.write(msgspec.json.encode(order) + b"\n")
                pipe.flush()

    def _listen(self, errors: IO[bytes]) -> None:
        assert self._process.stdout
        with errors, self._process.stdout as lines:
            for line in lines:
                with suppress(msgspec.DecodeError, KeyError, InvalidStateError):  # a log line; withdrawn
                    number, output = msgspec.json.decode(line, type=tuple[int, Any])
                    listener, last = self._open[number]
                    if listener(output):
                        last.set_result(output)
            status = self._process.wait()
            errors.seek(0)
            said = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        self._orders.put(None)
        with self._lock:
            self._failure = ParaguardError(
                f"{self._name} failed: {said or f'its process ended with status {status}'}. "
                "If memory ran out, set its `precision` to int8."
            )
        for _, last in list(self._open.values()):
            with suppress(InvalidStateError):
                last.set_exception(self._failure)
