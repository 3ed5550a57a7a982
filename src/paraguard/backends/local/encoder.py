"""Text classifiers of the BERT family, in numpy: CTranslate2 lacks DeBERTa, which Prompt Guard is."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, softmax

from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.backends.local.weights import Weights
from paraguard.errors import ParaguardError

Array = NDArray[np.float32]


class _Names(NamedTuple):
    """Where an architecture keeps its weights."""

    body: str
    pooler: str
    head: str
    query_key_value: tuple[str, ...] = ("query", "key", "value")


_ROBERTA = _Names("roberta", "classifier.dense", "classifier.out_proj")
ARCHITECTURES = {
    "bert": _Names("bert", "bert.pooler.dense", "classifier"),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "deberta-v2": _Names("deberta", "pooler.dense", "classifier", ("query_proj", "key_proj", "value_proj")),
}


class Encoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        config = self._config = checkpoint.settings("config.json")
        self._is_deberta = config.get("model_type") == "deberta-v2"
        if config.get("model_type") not in ARCHITECTURES or not self._is_usual():
            raise ParaguardError(
                f"{checkpoint.name} ({config.get('model_type')}) cannot run here. A local classifier must be "
                "a plain BERT, RoBERTa, XLM-RoBERTa or DeBERTa-v3."
            )
        names = self._names = ARCHITECTURES[config["model_type"]]
        weights = Weights(checkpoint)
        if f"{names.head}.weight" not in weights:
            raise ParaguardError(f"{checkpoint.name} has no classifier's head in safetensors weights.")
        self._weight = cache(lambda name: weights[name].astype(np.float32, copy=False))
        self._has = weights.__contains__
        self._distances = cache(self._projected_distances)
        self._first_position = config["pad_token_id"] + 1 if names is _ROBERTA else 0
        self.context: int = config["max_position_embeddings"] - self._first_position
        count, named = len(self._weight(f"{names.head}.bias")), config.get("id2label") or {}
        self.labels = [str(named.get(str(number), f"LABEL_{number}")) for number in range(count)]
        self.is_multi_label = count == 1 or config.get("problem_type") == "multi_label_classification"

    def probabilities(self, ids: list[int]) -> Array:
        """Of each label. A text runs alone, so that no figure depends on a batch."""
        names, state = self._names, self._embedded(ids)
        for number in range(self._config["num_hidden_layers"]):
            at = f"{names.body}.encoder.layer.{number}"
            state = self._add(f"{at}.attention.output", state, self._attention(f"{at}.attention.self", state))
            state = self._add(f"{at}.output", state, _gelu(self._linear(f"{at}.intermediate.dense", state)))
        activation = _gelu if self._is_deberta else np.tanh
        logits = self._linear(names.head, activation(self._linear(names.pooler, state[0])))
        return np.asarray(expit(logits) if self.is_multi_label else softmax(logits))

    def _is_usual(self) -> bool:
        """Another variant would load, and give wrong figures."""
        get = self._config.get
        if not self._is_deberta:
            return (get("hidden_act"), get("position_embedding_type") or "absolute") == ("gelu", "absolute")
        needed = ("relative_attention", "share_att_key")
        return (
            get("hidden_act") == get("pooler_hidden_act") == "gelu"
            and all(map(get, needed))
            and all(kind in str(get("pos_att_type")) for kind in ("c2p", "p2c"))
            and get("position_buckets", 0) > 0
            and get("norm_rel_ebd") == "layer_norm"
            and not get("conv_kernel_size")
            and get("embedding_size") in (None, get("hidden_size"))
        )

    def _embedded(self, ids: list[int]) -> Array:
        at = f"{self._names.body}.embeddings"
        state = self._weight(f"{at}.word_embeddings.weight")[ids]
        if self._config.get("position_biased_input", True):
            state += self._weight(f"{at}.position_embeddings.weight")[self._first_position :][: len(ids)]
        if self._has(types := f"{at}.token_type_embeddings.weight"):
            state += self._weight(types)[0]
        return self._norm(f"{at}.LayerNorm", state)

    def _attention(self, at: str, state: Array) -> Array:
        query, key, value = (self._heads(f"{at}.{name}", state) for name in self._names.query_key_value)
        scores, terms = query @ key.mT, 1
        if self._is_deberta:  # each token also attends to the other's distance, and the distance to it
            distance_query, distance_key = self._distances(at)
            buckets, rows = self._buckets(len(state)), np.arange(len(state))
            scores += (query @ distance_key.mT)[:, rows[:, None], buckets]
            scores += (distance_query @ key.mT)[:, buckets, rows]
            terms = 3
        attended: Array = softmax(scores * (terms * query.shape[-1]) ** -0.5, axis=-1) @ value
        return attended.swapaxes(0, 1).reshape(state.shape)

    def _projected_distances(self, at: str) -> list[Array]:
        table = self._norm("deberta.encoder.LayerNorm", self._weight("deberta.encoder.rel_embeddings.weight"))
        return [self._heads(f"{at}.{name}", table) for name in self._names.query_key_value[:2]]

    def _buckets(self, length: int) -> NDArray[np.intp]:
        """For each pair of tokens. Near ones have their distance, and far ones go by its logarithm."""
        count, farthest = self._config["position_buckets"], self._config.get("max_relative_positions", 0)
        near, farthest = count // 2, farthest if farthest > 0 else self.context
        distance = np.subtract.outer(np.arange(length), np.arange(length))
        share = np.log(np.maximum(abs(distance), near) / near) / np.log((farthest - 1) / near)
        bucket = np.minimum(abs(distance), near) + np.ceil(share * (near - 1))
        return np.asarray(np.clip(count + np.sign(distance) * bucket, 0, 2 * count - 1), np.intp)

    def _add(self, at: str, state: Array, found: Array) -> Array:
        return self._norm(f"{at}.LayerNorm", state + self._linear(f"{at}.dense", found))

    def _heads(self, name: str, state: Array) -> Array:
        count = self._config["num_attention_heads"]
        return self._linear(name, state).reshape(len(state), count, -1).swapaxes(0, 1)

    def _linear(self, name: str, state: Array) -> Array:
        return np.asarray(state @ self._weight(f"{name}.weight").T + self._weight(f"{name}.bias"))

    def _norm(self, name: str, state: Array) -> Array:
        centred = state - state.mean(-1, keepdims=True)
        spread = np.sqrt(np.square(centred).mean(-1, keepdims=True) + self._config["layer_norm_eps"])
        return np.asarray(centred / spread * self._weight(f"{name}.weight") + self._weight(f"{name}.bias"))


def _gelu(state: Array) -> Array:
    return np.asarray(state * ndtr(state))
