"""Llama, T5 and RoBERTa as CTranslate2 specifications, filled from safetensors without torch."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs
from ctranslate2.specs.attention_spec import RotaryScalingType

from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.backends.local.tokenizer import load_tokenizer, special_tokens
from paraguard.backends.local.weights import Llama, Weights

Config = dict[str, Any]

ROPE_SCALING = {"default": None, "linear": RotaryScalingType.Linear, "llama3": RotaryScalingType.Llama3}
T5_ACTIVATIONS = {
    "relu": specs.Activation.RELU,
    "gated-gelu": specs.Activation.GELUTanh,
    "gated-silu": specs.Activation.SWISH,
}


def save(checkpoint: Checkpoint, output: Path) -> None:
    """The weights keep their type on disk; CTranslate2 brings them to the chosen precision as it loads."""
    config = checkpoint.settings("config.json")
    weights = Weights(checkpoint)
    tokenizer = load_tokenizer(checkpoint.path("tokenizer.json"))
    vocabulary = [tokenizer.id_to_token(id) or f"<no token {id}>" for id in range(config["vocab_size"])]
    spec = {"llama": _llama, "t5": _t5, "roberta": _roberta}[config["model_type"]](
        config, weights, vocabulary
    )
    for role in ("bos_token", "eos_token", "unk_token"):
        setattr(spec.config, role, special_tokens(checkpoint).get(role, vocabulary[0]))
    spec.validate()
    spec.optimize()
    spec.save(str(output))


def _linear(spec: Any, weights: Weights, *names: str) -> None:
    """Several names are fused into one layer."""
    for part in ("weight", "bias"):
        if part == "weight" or f"{names[0]}.bias" in weights:
            setattr(spec, part, np.concatenate([weights[f"{name}.{part}"] for name in names]))


def _llama(config: Config, weights: Weights, vocabulary: list[str]) -> Any:
    llama = Llama.of(config)
    rope, scaling = llama.rope, llama.rope_scaling
    spec = specs.TransformerDecoderModelSpec.from_config(
        llama.layers,
        llama.heads,
        activation=specs.Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=llama.rope_base,
        rotary_scaling_type=ROPE_SCALING[scaling],
        rotary_scaling_factor=rope.get("factor", 1),
        original_max_position_embeddings=rope["original_max_position_embeddings"]
        if scaling == "llama3"
        else 0,
        num_heads_kv=llama.key_heads,
        head_dim=config.get("head_dim"),
    )
    spec.register_vocabulary(vocabulary)
    spec.config.layer_norm_epsilon = llama.epsilon
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = weights["model.embed_tokens.weight"]
    decoder.projection.weight = weights[f"{llama.head(weights)}.weight"]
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


def _roberta(config: Config, weights: Weights, vocabulary: list[str]) -> Any:
    """A classifier, up to its last layer."""

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    spec = specs.TransformerEncoderModelSpec(encoder, pooling_layer=True)
    spec.register_vocabulary(vocabulary)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    at, encoder.scale_embeddings = "roberta.embeddings", False
    encoder.embeddings[0].weight = weights[f"{at}.word_embeddings.weight"]
    positions = weights[f"{at}.position_embeddings.weight"][config["pad_token_id"] + 1 :]
    encoder.position_encodings.encodings = positions + weights[f"{at}.token_type_embeddings.weight"][0]
    norm(encoder.layernorm_embedding, at)
    for number, layer in enumerate(encoder.layer):
        at, attention = f"roberta.encoder.layer.{number}", layer.self_attention
        _linear(
            attention.linear[0], weights, *(f"{at}.attention.self.{p}" for p in ("query", "key", "value"))
        )
        _linear(attention.linear[1], weights, f"{at}.attention.output.dense")
        norm(attention.layer_norm, f"{at}.attention.output")
        _linear(layer.ffn.linear_0, weights, f"{at}.intermediate.dense")
        _linear(layer.ffn.linear_1, weights, f"{at}.output.dense")
        norm(layer.ffn.layer_norm, f"{at}.output")
    _linear(spec.pooler_dense, weights, "classifier.dense")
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
    is_shared = tied and "lm_head.weight" not in weights
    spec.decoder.projection.weight = embedding if is_shared else weights["lm_head.weight"]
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
