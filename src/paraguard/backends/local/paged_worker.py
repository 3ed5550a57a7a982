"""The process that runs a model on OpenVINO: `python -m ... FOLDER PRECISION`."""

import os
import sys
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import msgspec
import numpy as np

from paraguard.backends.local.graph import MODEL_FILE
from paraguard.backends.local.openvino_import import genai, ov
from paraguard.backends.local.orders import Order, Score, Stop, Write
from paraguard.concurrency import in_daemon

# A few of a model's activations are thousands of times the rest. With one scale for a whole row, int8 rounds
# all the others to nothing; with one for each small group, the harm stays in that group.
PROPERTIES: dict[str, dict[str, Any]] = {
    "float32": {"KV_CACHE_PRECISION": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0},
    "int8": {"KV_CACHE_PRECISION": "f16", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128},
}
CACHE_BYTES = 2_600_000_000  # for attention's keys and values, unless one request needs more
MOST_CACHED_TOKENS = 32_768
BLOCK = 32  # tokens in a page of that cache
FULL = 80  # percent of the cache in use, above which no request joins
STEP_TOKENS = 256
NO_TOKEN = 2**30


class Worker:
    def __init__(self, folder: Path, precision: str) -> None:
        self._folder = folder
        self._properties = PROPERTIES[precision] | {
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        if threads := os.environ.get("OMP_NUM_THREADS"):
            self._properties["INFERENCE_NUM_THREADS"] = int(threads.partition(",")[0])
        self._waiting: dict[int, Write | Score] = {}
        self._running: dict[int, Any] = {}
        self._reading: int | None = None  # the request whose prompt is being read
        self._pipeline: Any = None
        self._capacity = 0

    def work(self, orders: "SimpleQueue[Order]") -> None:
        while True:
            while not (orders.empty() and (self._waiting or self._running)):
                self._take(orders.get())
            self._admit()
            if self._running:
                self._step()

    def _take(self, order: Order) -> None:
        if not isinstance(order, Stop):
            self._waiting[order.number] = order
        elif handle := self._running.pop(order.number, None):
            handle.cancel()
        else:
            self._waiting.pop(order.number, None)

    def _admit(self) -> None:
        """One prompt is read at a time, so that the next finds in the cache whatever prefix they share."""
        order = next(iter(self._waiting.values()), None)
        if isinstance(order, Score):
            _answer(order.number, self._score(order.tokens))
        elif order and self._has_room(len(order.prompt) + order.limit):
            prompt = ov.Tensor(np.array([order.prompt], np.int64))
            self._running[order.number] = self._pipeline.add_request(order.number, prompt, _config(order))
            self._reading = order.number
        else:
            return
        del self._waiting[order.number]

    def _has_room(self, tokens: int) -> bool:
        if self._running:
            is_free = self._reading not in self._running and self._pipeline.get_metrics().cache_usage < FULL
            return is_free and tokens <= self._capacity
        if tokens > self._capacity:
            self._load(tokens)
        return True

    def _load(self, tokens: int) -> None:
        self._pipeline = None
        numbers = int((self._folder / "cached_per_token").read_text())
        size = numbers * (4 if self._properties["KV_CACHE_PRECISION"] == "f32" else 2)
        self._capacity = max(min(CACHE_BYTES // size, MOST_CACHED_TOKENS), tokens + tokens // 4)
        scheduler = genai.SchedulerConfig()
        scheduler.num_kv_blocks = self._capacity // BLOCK + 2
        scheduler.max_num_batched_tokens = STEP_TOKENS
        scheduler.enable_prefix_caching = True
        self._pipeline = genai.ContinuousBatchingPipeline(self._folder, scheduler, "CPU", self._properties)

    def _step(self) -> None:
        self._pipeline.step()
        for number, handle in list(self._running.items()):
            while handle.can_read():
                self._reading = None if self._reading == number else self._reading
                for output in handle.read().values():
                    for token in output.generated_ids:
                        _answer(number, token)
            if handle.get_status() == genai.GenerationStatus.IGNORED:
                raise MemoryError("a request did not fit in attention's cache")
            if handle.get_status() != genai.GenerationStatus.RUNNING:
                del self._running[number]

    @cached_property
    def _scorer(self) -> Any:
        """The pipeline's own scores of a prompt leave out whatever it finds in its cache."""
        return (
            ov.Core().compile_model(self._folder / MODEL_FILE, "CPU", self._properties).create_infer_request()
        )

    def _score(self, tokens: list[int]) -> list[float]:
        if len(tokens) < 2:
            return []
        ids = np.array([tokens[:-1]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "beam_idx": np.zeros(1, np.int32)}
        self._scorer.reset_state()
        positions = np.arange(ids.size, dtype=np.int64)[np.newaxis]
        logits = self._scorer.infer(feed | {"position_ids": positions}, share_outputs=True)[0][0]
        return [
            float(row[token] - row.max() - np.log(np.exp(row - row.max()).sum()))
            for row, token in zip(logits, tokens[1:], strict=True)
        ]


def _config(order: Write) -> Any:
    config = genai.GenerationConfig()
    config.max_new_tokens = order.limit
    config.stop_token_ids = set(order.end_ids or [NO_TOKEN])
    config.eos_token_id = min(config.stop_token_ids)
    if order.temperature:
        config.do_sample, config.rng_seed = True, order.seed
        config.temperature, config.top_p = order.temperature, order.top_p
    return config


def _answer(number: int, output: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode((number, output)) + b"\n")
    sys.stdout.buffer.flush()


def _read(orders: "SimpleQueue[Order]") -> None:
    decoder: msgspec.json.Decoder[Order] = msgspec.json.Decoder(Order)
    try:
        for line in open(0, "rb"):  # noqa: SIM115  (not sys.stdin, whose lock Python needs as it exits)
            orders.put(decoder.decode(line))
    finally:
        os._exit(0)


if __name__ == "__main__":
    inbox: "SimpleQueue[Order]" = SimpleQueue()
    in_daemon(lambda: _read(inbox))
    try:
        Worker(Path(sys.argv[1]), sys.argv[2]).work(inbox)
    except Exception as error:
        print(" ".join(str(error).split()) or repr(error), file=sys.stderr, flush=True)
        os._exit(1)
