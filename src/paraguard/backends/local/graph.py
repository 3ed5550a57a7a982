"""Llama as an OpenVINO graph, filled from safetensors without torch.

It has the stateful form that OpenVINO GenAI recognises, and turns into paged attention as it loads.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.backends.local.openvino_import import ops, ov
from paraguard.backends.local.weights import Llama, Weights

Node = Any

MODEL_FILE = "openvino_model.xml"


def save(checkpoint: Checkpoint, precision: str, output: Path) -> None:
    llama = Llama.of(checkpoint.settings("config.json"))
    graph = _Graph(llama, Weights(checkpoint), _as_int8 if precision == "int8" else _as_stored)
    ov.save_model(graph.model(), output / MODEL_FILE, compress_to_fp16=False)
    (output / "cached_per_token").write_text(str(2 * llama.layers * llama.key_heads * llama.head_size))


class _Graph:
    def __init__(self, llama: Llama, weights: Weights, matrix: Callable[[np.ndarray], Node]) -> None:
        self._llama = llama
        self._weights = weights
        self._matrix = matrix
        self._ids, self._mask, self._positions = (
            _input(name, [-1, -1], np.int64) for name in ("input_ids", "attention_mask", "position_ids")
        )
        self._beams = _input("beam_idx", [-1], np.int32)
        self._stores: list[Node] = []
        angles = ops.unsqueeze(ops.convert(self._positions, "f32"), 2) * _float(llama.frequencies())
        angles = ops.unsqueeze(ops.concat([angles, angles], -1), 1)
        self._cos, self._sin = ops.cos(angles), ops.sin(angles)

    def model(self) -> Any:
        state = ops.gather(self._matrix(self._weights["model.embed_tokens.weight"]), self._ids, 0)
        for number in range(self._llama.layers):
            at = f"model.layers.{number}"
            state += self._attention(self._norm(state, f"{at}.input_layernorm"), f"{at}.self_attn")
            state += self._feed_forward(self._norm(state, f"{at}.post_attention_layernorm"), f"{at}.mlp")
        logits = self._linear(self._norm(state, "model.norm"), self._llama.head(self._weights))
        logits.output(0).set_names({"logits"})
        inputs = [self._ids, self._mask, self._positions, self._beams]
        return ov.Model([ops.result(logits)], self._stores, inputs)

    def _linear(self, state: Node, name: str) -> Node:
        state = ops.matmul(state, self._matrix(self._weights[f"{name}.weight"]), False, True)
        return state + _float(self._weights[f"{name}.bias"]) if f"{name}.bias" in self._weights else state

    def _norm(self, state: Node, name: str) -> Node:
        variance = ops.reduce_mean(ops.power(state, _float(2)), [-1], True)
        scale = ops.power(ops.sqrt(variance + _float(self._llama.epsilon)), _float(-1))
        return _float(self._weights[f"{name}.weight"]) * (state * scale)

    def _feed_forward(self, state: Node, at: str) -> Node:
        gate = ops.swish(self._linear(state, f"{at}.gate_proj"))
        return self._linear(gate * self._linear(state, f"{at}.up_proj"), f"{at}.down_proj")

    def _attention(self, state: Node, at: str) -> Node:
        llama = self._llama
        query = self._rotated(self._heads(state, f"{at}.q_proj", llama.heads))
        key = self._rotated(self._heads(state, f"{at}.k_proj", llama.key_heads))
        value = self._heads(state, f"{at}.v_proj", llama.key_heads)
        key, value = self._with_past(key, f"{at}.key"), self._with_past(value, f"{at}.value")
        unused_mask, scale = _float(0), _float(llama.head_size**-0.5)  # the form wants one
        mixed = ops.scaled_dot_product_attention(query, key, value, unused_mask, scale, causal=True)
        joined = ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, llama.heads * llama.head_size], True)
        return self._linear(joined, f"{at}.o_proj")

    def _heads(self, state: Node, name: str, count: int) -> Node:
        split = ops.reshape(self._linear(state, name), [0, 0, count, self._llama.head_size], True)
        return ops.transpose(split, [0, 2, 1, 3])

    def _rotated(self, heads: Node) -> Node:
        half = self._llama.head_size // 2
        first, second = (ops.slice(heads, [a], [b], [1], [3]) for a, b in ((0, half), (half, 2**63 - 1)))
        return heads * self._cos + ops.concat([second * _float(-1), first], -1) * self._sin

    def _with_past(self, heads: Node, name: str) -> Node:
        """Joined to those of earlier tokens, and repeated for each query head that shares them."""
        count, size = self._llama.key_heads, self._llama.head_size
        about = ov.op.util.VariableInfo()
        about.data_shape, about.data_type = ov.PartialShape([-1, count, -1, size]), ov.Type.f32
        about.variable_id = name
        variable = ov.op.util.Variable(about)
        batch = ops.gather(ops.shape_of(self._ids), [0], 0)
        nothing = ops.broadcast(_float(0), ops.concat([batch, np.array([count, 0, size])], 0))
        so_far = ops.concat([ops.gather(ops.read_value(nothing, variable), self._beams, 0), heads], -2)
        self._stores.append(ops.assign(so_far, variable))
        if count == self._llama.heads:
            return so_far
        shape = [1, 1, self._llama.heads // count, 1, 1]
        repeated = ops.broadcast(ops.unsqueeze(so_far, 2), shape, broadcast_spec="BIDIRECTIONAL")
        return ops.reshape(repeated, [0, self._llama.heads, -1, size], True)


def _input(name: str, shape: list[int], kind: type) -> Node:
    node = ops.parameter(shape, kind, name=name)
    node.output(0).set_names({name})
    return node


def _float(values: Any) -> Node:
    return ops.constant(np.asarray(values, np.float32))


def _as_stored(matrix: np.ndarray) -> Node:
    kind = getattr(ov.Type, {"bfloat16": "bf16", "float16": "f16", "float32": "f32"}[matrix.dtype.name])
    tensor = ov.Tensor(matrix.view(f"f{matrix.itemsize}"), ov.Shape(matrix.shape), kind)
    return ops.convert(ov.op.Constant(tensor, shared_memory=False), "f32")


def _as_int8(matrix: np.ndarray) -> Node:
    """Each row in 255 even steps from its least value to its greatest."""
    rows = matrix.astype(np.float32)
    least, most = rows.min(1, keepdims=True, initial=0), rows.max(1, keepdims=True, initial=0)
    step = np.maximum((most - least) / 255, np.finfo(np.float32).tiny)
    zero = np.rint(-least / step)
    levels = np.clip(np.rint(rows / step) + zero, 0, 255)
    levels, zero = (ops.convert(ops.constant(part.astype(np.uint8)), "f32") for part in (levels, zero))
    return (levels - zero) * _float(step)
