"""nli-MiniLM2-L6-H768 on CTranslate2: whether one English text follows from another."""

import os
from functools import lru_cache

import numpy as np

from paraguard.backends.local.checkpoint import HubModel
from paraguard.backends.local.convert import converted
from paraguard.backends.local.tokenizer import load_tokenizer
from paraguard.backends.local.weights import Weights

REPOSITORY = "cross-encoder/nli-MiniLM2-L6-H768"
REVISION = "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"  # the thresholds were measured on this one
MOST_TOKENS = 512
ENTAILMENT = 1  # among its three outputs


class Entailer:
    def __init__(self) -> None:
        import ctranslate2

        files = HubModel(REPOSITORY, REVISION)
        self._tokenizer = load_tokenizer(files.path("tokenizer.json"))
        self._tokenizer.enable_truncation(MOST_TOKENS)
        workers = min(8, os.cpu_count() or 1)
        self._encoder = ctranslate2.Encoder(str(converted(files)), inter_threads=workers, intra_threads=1)
        weights = Weights(files)
        self._weight, self._bias = (weights[f"classifier.out_proj.{part}"] for part in ("weight", "bias"))
        self.follows = lru_cache(maxsize=8192)(self._follows)

    def _follows(self, given: str, claim: str) -> float:
        """The probability. Each pair runs alone, so that no figure depends on a batch."""
        output = self._encoder.forward_batch([self._tokenizer.encode(given, claim).ids])
        odds = np.exp(self._weight @ np.asarray(output.pooler_output)[0] + self._bias)
        return round(float(odds[ENTAILMENT] / odds.sum()), 4)
