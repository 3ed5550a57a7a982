"""What local chat models and translators share: settings, identity, loading, and a thread to run in."""

import asyncio
import atexit
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from paraguard.backends import Backend
from paraguard.errors import ParaguardError
from paraguard.local.checkpoint import find
from paraguard.local.convert import FORMAT, converted

Result = TypeVar("Result")

PRECISIONS = {"float32": "float32", "float16": "float16", "bfloat16": "bfloat16", "int8": "int8_float32"}
DEVICES = ("auto", "cpu", "cuda")
MOST_THREADS = 16
LET_WORK_STOP = 2.0  # seconds

# Models take turns with all the cores. That also keeps CTranslate2's one random seed to one request.
_turn = threading.Lock()


@atexit.register
def _leave_unfinished_work() -> None:
    """Reading a prompt cannot be interrupted, and crashes if C's exit handlers run meanwhile."""
    if _turn.locked() and sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        libc.on_exit(libc._exit, None)  # runs before them, after Python's, and keeps the exit status


class LocalBackend(Backend):
    local = True
    concurrency = 1
    engine_class: ClassVar[str]

    def __init__(
        self,
        model: str,
        revision: str | None = None,
        precision: str = "float32",
        device: str = "auto",
        batch_size: int = 32,
    ) -> None:
        if not model or not isinstance(model, str):
            raise ParaguardError("Set `model` to a name on the Hugging Face Hub, or to a model's folder.")
        for key, value, choices in (("precision", precision, [*PRECISIONS]), ("device", device, DEVICES)):
            if value not in choices:
                raise ParaguardError(f"`{key}` is {value!r}; choose one of {', '.join(choices)}.")
        if not isinstance(batch_size, int) or batch_size < 1:
            raise ParaguardError(f"`batch_size` is {batch_size!r}; set a whole number above 0.")
        self.checkpoint = find(model, None if revision is None else str(revision))
        self.batch_size = batch_size
        self._precision = precision
        self._device = device
        self._threads: list[threading.Thread] = []
        self.abandoned = threading.Event()  # nobody waits for the work in hand, so it may end with any result

    @property
    def identity(self) -> Mapping[str, Any]:
        return {
            "backend": type(self).__name__,
            "model": self.checkpoint.name,
            "version": self.checkpoint.version,
            "precision": self._precision,
            "format": FORMAT,
        }

    def watcher(self, writers: Sequence[Callable[[Any], bool]]) -> Callable[[Any], bool]:
        """CTranslate2's callback: hands each token to its sequence's writer, which says if it is the last.

        Nothing in it may hold the engine, which aborts the process if its own thread lets go of it last.
        """
        abandoned = self.abandoned
        return lambda step: writers[step.batch_id](step) or abandoned.is_set()

    @cached_property
    def engine(self) -> Any:
        folder = converted(self.checkpoint)
        import ctranslate2

        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        try:
            return getattr(ctranslate2, self.engine_class)(
                str(folder),
                self._device,
                compute_type=PRECISIONS[self._precision],
                intra_threads=0 if "OMP_NUM_THREADS" in os.environ else min(cores, MOST_THREADS),
            )
        except (RuntimeError, ValueError) as error:
            raise ParaguardError(
                f"Could not load {self.checkpoint.name} as a {self.engine_class.lower()} with "
                f"device={self._device} and precision={self._precision}: {error}. Its files are in {folder}."
            ) from None

    async def in_turn(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Off the event loop, in a daemon thread: a download or a long prompt must not hold up Ctrl-C."""
        future: Future[Result] = Future()
        abandoned = threading.Event()

        def run() -> None:
            with _turn:
                if not future.set_running_or_notify_cancel():
                    return
                self.abandoned = abandoned
                try:
                    future.set_result(work(*arguments))
                except (MemoryError, RuntimeError) as error:
                    future.set_exception(self._broke_down(error))
                except BaseException as error:
                    future.set_exception(error)

        thread = threading.Thread(target=run, daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()
        try:
            return await asyncio.wrap_future(future)
        finally:
            abandoned.set()

    def _broke_down(self, error: Exception) -> ParaguardError:
        return ParaguardError(
            f"{self.checkpoint.name} failed: {error}. If memory ran out, lower its `batch_size` or "
            "`precision`; if a CUDA library is missing, install it or set its `device` to cpu."
        )

    async def close(self) -> None:
        for thread in self._threads:
            await asyncio.to_thread(thread.join, LET_WORK_STOP)
        with suppress(AttributeError):
            del self.engine
