"""What local chat models and translators share: settings, identity, loading, and a thread to run in."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from functools import cached_property
from threading import Event
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from msgspec import Meta

from paraguard.backends import Backend
from paraguard.backends.local import threads
from paraguard.backends.local.checkpoint import find
from paraguard.backends.local.convert import FORMAT, converted
from paraguard.concurrency import in_daemon
from paraguard.errors import ParaguardError

Item = TypeVar("Item")
Result = TypeVar("Result")

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]
Device = Literal["auto", "cpu", "cuda"]
BatchSize = Annotated[int, Meta(ge=1)]
LET_WORK_STOP = 1.0  # seconds


class LocalBackend(Backend):
    local = True
    concurrency: int | None = 1
    engine_class: ClassVar[str]

    def __init__(
        self,
        model: str | None,
        revision: str | None = None,
        precision: Precision = "float32",
        device: Device = "auto",
        batch_size: BatchSize = 32,
    ) -> None:
        if not model:
            raise ParaguardError("Set `model` to a name on the Hugging Face Hub, or to a model's folder.")
        self.checkpoint = find(model, revision)
        self.batch_size = batch_size
        self._precision = precision
        self._device = device
        self._engine: Any = None
        self._abandoned = Event()  # nobody waits for the work in hand, so it may end with any result

    @property
    def identity(self) -> Mapping[str, Any]:
        return {
            "backend": type(self).__name__,
            "model": self.checkpoint.name,
            "version": self.checkpoint.version,
            "precision": self.precision,
            "format": FORMAT,
        }

    @cached_property
    def precision(self) -> str:
        """Refuses those that ruin some models without a sign."""
        if self._precision == "auto":
            return "bfloat16" if self.layout.gpu and threads.gpu_has_bfloat16() else "float32"
        if self._precision == "int8":
            raise ParaguardError(
                f"`precision` int8 is only for Llama chat models on OpenVINO. CTranslate2, which runs "
                f"{self.checkpoint.name} here, has an int8 that ruins some models. Set auto or float32."
            )
        config = self.checkpoint.settings("config.json") if self._precision == "float16" else {}
        if (published := config.get("dtype") or config.get("torch_dtype") or "float16") != "float16":
            raise ParaguardError(
                f"`precision` float16 may overflow in {self.checkpoint.name}, whose weights are {published}. "
                "Set bfloat16, auto or float32."
            )
        return self._precision

    @cached_property
    def layout(self) -> threads.Layout:
        return threads.layout(self._device)

    @property
    def engine(self) -> Any:
        if self._engine is None:
            self._engine = self._load()
        return self._engine

    def _load(self) -> Any:
        folder = converted(self.checkpoint)
        import ctranslate2

        try:
            return getattr(ctranslate2, self.engine_class)(
                str(folder),
                "cuda" if self.layout.gpu else "cpu",
                compute_type=self.precision,
                inter_threads=self.layout.workers,
                intra_threads=self.layout.threads,
            )
        except (RuntimeError, ValueError) as error:
            raise ParaguardError(
                f"Could not load {self.checkpoint.name} as a {self.engine_class.lower()} with "
                f"device={self._device} and precision={self.precision}: {error}. Its files are in {folder}."
            ) from None

    async def in_turn(self, work: Callable[..., Result], *arguments: Any) -> Result:
        abandoned = Event()

        def run() -> Result:
            with threads.turn:
                self._abandoned = abandoned
                return work(*arguments)

        try:
            return await asyncio.wrap_future(in_daemon(run))
        except (MemoryError, RuntimeError) as error:
            raise ParaguardError(
                f"{self.checkpoint.name} failed: {error}. If memory ran out, lower its `batch_size` or "
                "`precision`; if a CUDA library is missing, install it or set its `device` to cpu."
            ) from None
        finally:
            abandoned.set()

    def run_batches(
        self, run: Callable[[Any, list[Item]], None], items: Sequence[Item], batches: list[list[int]]
    ) -> None:
        """Calls `run` with the engine and each batch of the items, the workers side by side."""
        if not batches or self._abandoned.is_set():
            return
        engine, waiting = self.engine, iter(sorted(batches, key=len, reverse=True))

        def work() -> None:
            for batch in waiting:
                if not self._abandoned.is_set():
                    run(engine, [items[position] for position in batch])

        workers = [in_daemon(work) for _ in range(min(self.layout.workers, len(batches)))]
        wait(workers)
        # It drops a callback just after it answers, and aborts the process if Python has gone by then.
        while engine.num_active_batches:
            time.sleep(0.0001)
        for worker in workers:
            worker.result()

    def watcher(self, writers: Sequence[Callable[[Any], bool]]) -> Callable[[Any], bool]:
        """CTranslate2's callback: hands each token to its sequence's writer, which says if it is the last."""
        return lambda step: writers[step.batch_id](step) or self._abandoned.is_set()

    async def close(self) -> None:
        def let_work_stop() -> None:
            if threads.turn.acquire(timeout=LET_WORK_STOP):
                threads.turn.release()

        if self._engine is not None:
            await asyncio.to_thread(let_work_stop)
            self._engine = None
