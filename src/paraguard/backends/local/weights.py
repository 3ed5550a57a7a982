"""A checkpoint's tensors, and the shape of a Llama, as both engines need them."""

from dataclasses import dataclass
from typing import Any, Self

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors import safe_open

from paraguard.backends.local.checkpoint import Checkpoint


class Weights:
    """Each is read when it is asked for, so that a conversion never holds them twice."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        if checkpoint.settings("config.json").get("quantization_config"):
            raise NotImplementedError("its weights are quantised")
        paths = [checkpoint.path(file) for file in checkpoint.weights if file.endswith(".safetensors")]
        self._paths = {name: path for path in paths for name in safe_open(path, "numpy").keys()}  # noqa: SIM118

    def __contains__(self, name: str) -> bool:
        return name in self._paths

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(safe_open(self._paths[name], "numpy").get_tensor(name))


@dataclass(frozen=True)
class Llama:
    layers: int
    heads: int
    key_heads: int
    head_size: int
    epsilon: float
    tied: bool
    rope_base: float
    rope_scaling: str
    rope: dict[str, Any]

    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
        scaling = rope.get("rope_type") or rope.get("type") or "default"
        is_partial = (config | rope).get("partial_rotary_factor", 1) != 1
        if scaling not in ("default", "linear", "llama3") or is_partial:
            raise NotImplementedError(f"its kind of rotary embedding ({scaling}) is not supported")
        if config.get("hidden_act", "silu") != "silu":
            raise NotImplementedError(f"its activation is {config['hidden_act']}, not silu")
        heads = config["num_attention_heads"]
        return cls(
            layers=config["num_hidden_layers"],
            heads=heads,
            key_heads=config.get("num_key_value_heads") or heads,
            head_size=config.get("head_dim") or config["hidden_size"] // heads,
            epsilon=config.get("rms_norm_eps", 1e-6),
            tied=bool(config.get("tie_word_embeddings")),
            rope_base=(config | rope).get("rope_theta", 10_000),
            rope_scaling=scaling,
            rope=rope,
        )

    def head(self, weights: Weights) -> str:
        """The layer that gives the logits."""
        return "model.embed_tokens" if self.tied and "lm_head.weight" not in weights else "lm_head"

    def frequencies(self) -> np.ndarray:
        """Of the rotary embedding, in radians a position."""
        plain: np.ndarray = self.rope_base ** -(np.arange(0, self.head_size, 2) / self.head_size)
        kept = np.zeros_like(plain)  # the share of each frequency that is not slowed
        if self.rope_scaling == "llama3":
            turns = self.rope["original_max_position_embeddings"] * plain / (2 * np.pi)
            kept = np.interp(turns, [self.rope["low_freq_factor"], self.rope["high_freq_factor"]], [0, 1])
        return np.asarray(plain * (kept + (1 - kept) / self.rope.get("factor", 1)))
