"""Models of a few thousand weights, laid out like the real repositories."""

import json
from importlib.util import find_spec

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from needs import need

TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>"
    "{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
SPECIAL = ["<s>", "</s>", "<|system|>", "<|user|>", "<|assistant|>", "<|end|>"]
VOCABULARY_SIZE = 264  # padded beyond the tokenizer's, as is usual


def transformers():
    need(
        all(map(find_spec, ("torch", "transformers", "sentencepiece"))),
        "comparing with transformers needs paraguard[convert]",
    )
    import torch
    import transformers

    torch.set_num_threads(1)
    return transformers


def write_json(path, content):
    path.write_text(json.dumps(content))


def edit_json(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def write_byte_tokenizer(folder, template=TEMPLATE):
    """A token a byte. Like Llama's, it adds a start token that the chat template writes too."""
    tokens = SPECIAL + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: id for id, token in enumerate(tokens)}, []))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "</s>"}
    write_json(folder / "tokenizer_config.json", settings | {"chat_template": template})


def write_llama(folder, seed=0, template=TEMPLATE, **config):
    """Random, and made without torch."""
    folder.mkdir(exist_ok=True)
    width, at = 32, "model.layers.0"
    shapes = {
        "model.embed_tokens": (VOCABULARY_SIZE, width),
        "lm_head": (VOCABULARY_SIZE, width),
        "model.norm": (width,),
        f"{at}.input_layernorm": (width,),
        f"{at}.post_attention_layernorm": (width,),
        **{f"{at}.self_attn.{part}_proj": (width, width) for part in "qkvo"},
        **{f"{at}.mlp.{part}_proj": (width, width) for part in ("gate", "up", "down")},
    }
    rng = np.random.default_rng(seed)
    weights = {
        f"{name}.weight": rng.normal(0, 0.5, shape).astype("float32") for name, shape in shapes.items()
    }
    save_file(weights, folder / "model.safetensors")
    sizes = {"vocab_size": VOCABULARY_SIZE, "hidden_size": width, "intermediate_size": width}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 4, "max_position_embeddings": 256}
    write_json(folder / "config.json", {"model_type": "llama", "eos_token_id": 1} | sizes | config)
    write_byte_tokenizer(folder, template)
    return folder
