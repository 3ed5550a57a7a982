"""Llama and T5 as CTranslate2 specifications, filled from safetensors without torch."""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from ctranslate2 import specs
from ctranslate2.specs.attention_spec import RotaryScalingType
from safetensors.numpy import load_file

from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.backends.local.tokenizer import load_tokenizer, special_tokens

Config = dict[str, Any]
Weights = dict[str, np.ndarray]

ROPE_SCALING = {"default": None, "linear": RotaryScalingType.Linear, "llama3": RotaryScalingType.Llama3}
T5_ACTIVATIONS = {
    "relu": specs.Activation.RELU,
    "gated-gelu": specs.Activation.GELUTanh,
    "gated-silu": specs.Activation.SWISH,
}


def save(checkpoint: Checkpoint, output: Path) -> None:
    """The weights keep their type on disk; CTranslate2 brings them to the chosen precision as it loads."""
    config = checkpoint.settings("config.json")
    if config.get("quantization_config"):
        raise NotImplementedError("its weights are quantised")
    weights: Weights = {}
    for file in checkpoint.weights:
        if file.endswith(".safetensors"):
            weights |= load_file(checkpoint.path(file))
    tokenizer = load_tokenizer(checkpoint.path("tokenizer.json"))
    vocabulary = [tokenizer.id_to_token(id) or f"<no token {id}>" for id in range(config["vocab_size"])]
    spec = {"llama": _llama, "t5": _t5}[config["model_type"]](config, weights, vocabulary)
    for role in ("bos_token", "eos_token", "unk_token"):
        setattr(spec.config, role, special_tokens(checkpoint).get(role, vocabulary[0]))
    spec.validate()
    spec.optimize()
    spec.save(str(output))


def _linear(spec: Any, weights: Weights, *names: str) -> None:
    """Several names are fused into one layer."""
    for part in ("weight", "bias"):
        if part == "weight" or f"{names[0]}.bias" in weights:
            setattr(spec, part, np.concatenate([weights.pop(f"{name}.{part}") for name in names]))


def _llama(config: Config, weights: Weights, vocabulary: list[str]) -> Any:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    scaling = rope.get("rope_type") or rope.get("type") or "default"
    if scaling not in ROPE_SCALING or (config | rope).get("partial_rotary_factor", 1) != 1:
        raise NotImplementedError(f"CTranslate2 lacks its kind of rotary embedding ({scaling})")
    if config.get("hidden_act", "silu") != "silu":
        raise NotImplementedError(f"its activation is {config['hidden_act']}, not silu")
    heads = config["num_attention_heads"]
    spec = specs.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        activation=specs.Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=(config | rope).get("rope_theta", 10_000),
        rotary_scaling_type=ROPE_SCALING[scaling],
        rotary_scaling_factor=rope.get("factor", 1),
        original_max_position_embeddings=rope["original_max_position_embeddings"]
        if scaling == "llama3"
        else 0,
        num_heads_kv=config.get("num_key_value_heads") or heads,
        head_dim=config.get("head_dim"),
    )
    spec.register_vocabulary(vocabulary)
    spec.config.layer_norm_epsilon = config.get("rms_norm_eps", 1e-6)
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = weights["model.embed_tokens.weight"]
    tied = config.get("tie_word_embeddings") and "lm_head.weight" not in weights
    decoder.projection.weight = decoder.embeddings.weight if tied else weights["lm_head.weight"]
    decoder.layer_norm.gamma = weights["model.norm.weight"]
    for number, layer in enumerate(decoder.layer):
        at, attention = f"model.layers.{number}", layer.self_attention
        attention.layer_norm.gamma = weights[f"{at}.input_layernorm.weight"]
        _linear(attention.linear[0], weights, *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        _linear(attention.linear[1], weights, f"{at}.self_attn.o_proj")
        if scaling == "llama3":
            attention.rotary_low_freq_factor = float(rope["low_freq_factor"])
            attention.rotary_high_freq_factor = float(rope["high_freq_factor"])
        layer.ffn.layer_norm.gamma = weights[f"{at}.post_attention_layernorm.weight"]
        _linear(layer.ffn.linear_0, weights, f"{at}.mlp.gate_proj")
        _linear(layer.ffn.linear_0_noact, weights, f"{at}.mlp.up_proj")
        _linear(layer.ffn.linear_1, weights, f"{at}.mlp.down_proj")
    return spec


def _t5(config: Config, weights: Weights, vocabulary: list[str]) -> Any:
    activation = config.get("feed_forward_proj", "relu")
    if activation not in T5_ACTIVATIONS:
        raise NotImplementedError(f"its activation is {activation}")
    spec = specs.TransformerSpec.from_config(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        activation=T5_ACTIVATIONS[activation],
        ffn_glu=activation.startswith("gated"),
        relative_attention_bias=True,
        rms_norm=True,
    )
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.decoder_start_token = vocabulary[config.get("decoder_start_token_id") or 0]
    spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-6)
    # MADLAD-400 keeps the shared embedding under the decoder's name.
    embedding = weights["shared.weight" if "shared.weight" in weights else "decoder.embed_tokens.weight"]
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = embedding
    tied = config.get("tie_word_embeddings", True)
    spec.decoder.projection.weight = (
        weights.get("lm_head.weight", embedding) if tied else weights["lm_head.weight"]
    )
    if config.get("scale_decoder_outputs", tied):
        spec.decoder.scale_outputs = config["d_model"] ** -0.5
    for side in ("encoder", "decoder"):
        _t5_stack(getattr(spec, side), side, config, weights)
    return spec


def _t5_stack(stack: Any, side: str, config: Config, weights: Weights) -> None:
    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights[f"{side}.final_layer_norm.weight"]
    position_bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
    for number, layer in enumerate(stack.layer):
        at = f"{side}.block.{number}.layer"
        _t5_attention(layer.self_attention, weights, f"{at}.0", "SelfAttention", ("qkv", "o"))
        layer.self_attention.relative_attention_bias = position_bias
        layer.self_attention.relative_attention_max_distance = np.int32(
            config.get("relative_attention_max_distance", 128)
        )
        if side == "decoder":
            _t5_attention(layer.attention, weights, f"{at}.1", "EncDecAttention", ("q", "kv", "o"))
        at = f"{at}.{2 if side == 'decoder' else 1}"
        layer.ffn.layer_norm.gamma = weights[f"{at}.layer_norm.weight"]
        if hasattr(layer.ffn, "linear_0_noact"):
            _linear(layer.ffn.linear_0, weights, f"{at}.DenseReluDense.wi_0")
            _linear(layer.ffn.linear_0_noact, weights, f"{at}.DenseReluDense.wi_1")
        else:
            _linear(layer.ffn.linear_0, weights, f"{at}.DenseReluDense.wi")
        _linear(layer.ffn.linear_1, weights, f"{at}.DenseReluDense.wo")


def _t5_attention(spec: Any, weights: Weights, at: str, kind: str, fused: tuple[str, ...]) -> None:
    spec.queries_scale = 1.0
    spec.layer_norm.gamma = weights[f"{at}.layer_norm.weight"]
    for linear, parts in zip(spec.linear, fused, strict=True):
        _linear(linear, weights, *(f"{at}.{kind}.{part}" for part in parts))
