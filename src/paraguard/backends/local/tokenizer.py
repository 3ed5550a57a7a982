"""A model's tokenizer, and the names of its special tokens."""

from pathlib import Path

from tokenizers import Tokenizer

from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.errors import ParaguardError


def load_tokenizer(path: Path) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        raise ParaguardError(f"Could not read the tokenizer {path}: {error}") from None
    tokenizer.no_truncation()  # some files are saved with the settings of their training
    tokenizer.no_padding()
    return tokenizer


def special_tokens(checkpoint: Checkpoint) -> dict[str, str]:
    """By role, such as `eos_token`."""
    tokens = {}
    for file in ("config.json", "special_tokens_map.json", "tokenizer_config.json"):
        for role, value in checkpoint.settings(file).items():
            token = value.get("content") if isinstance(value, dict) else value
            if role.endswith("_token") and isinstance(token, str) and token:
                tokens[role] = token
    return tokens
