"""all-MiniLM-L6-v2 on ONNX Runtime, over the whole of a text."""

import os
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from paraguard.backends.local.checkpoint import HubModel
from paraguard.backends.local.tokenizer import load_tokenizer
from paraguard.concurrency import shared

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # the threshold was measured on this one
WINDOW = 254  # the model's 256 tokens, less its two marks


@shared
def embedder() -> "Embedder":
    """The one that this process shares. Its first use downloads the model."""
    return Embedder()


class Embedder:
    def __init__(self) -> None:
        files = HubModel(REPOSITORY, REVISION)
        model = str(files.path("onnx/model.onnx"))
        self._tokenizer = load_tokenizer(files.path("tokenizer.json"))
        self._marks = [self._tokenizer.token_to_id(mark) for mark in ("[CLS]", "[SEP]")]
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at its import, which otherwise reports to Microsoft
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # callers embed several texts at once
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.vector = lru_cache(maxsize=8192)(self._embed)  # repeats share their prompts and goals

    def similarity(self, first: str, second: str) -> float:
        return round(float(self.vector(first) @ self.vector(second)), 4)

    def _embed(self, text: str) -> NDArray[np.float32]:
        """The mean over all tokens. Each window runs alone, so no vector depends on a batch."""
        tokens = self._tokenizer.encode(text, add_special_tokens=False).ids
        windows = np.array_split(np.array(tokens, dtype=np.int64), max(1, -(-len(tokens) // WINDOW)))
        total = np.sum([self._token_sum(window) for window in windows], axis=0)
        vector: NDArray[np.float32] = total / np.linalg.norm(total)
        return vector

    def _token_sum(self, window: NDArray[np.int64]) -> NDArray[np.float32]:
        start, end = self._marks
        ids = np.concatenate([[start], window, [end]]).astype(np.int64)[np.newaxis]
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        total: NDArray[np.float32] = self._session.run(None, feed)[0][0].sum(axis=0)
        return total
