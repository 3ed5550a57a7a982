"""From a checkpoint to a folder that an engine loads."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from paraguard.backends.local.checkpoint import CONVERTED, Checkpoint
from paraguard.backends.local.store import announce, made_once
from paraguard.errors import ParaguardError

FORMAT = 1  # raise it when conversion or decoding changes, so that no old folder or answer is used
INSTALL_EXTRA = "install paraguard's `convert` extra (in a checkout, pip install '.[convert]')"


def converted(checkpoint: Checkpoint) -> Path:
    if checkpoint.weights == [CONVERTED]:
        return checkpoint.folder()
    return made_once(f"converted/{checkpoint.version}-{FORMAT}", partial(_convert, checkpoint))


def converted_for_openvino(checkpoint: Checkpoint, precision: str) -> Path:
    def convert(output: Path) -> None:
        from paraguard.backends.local.graph import save

        with _converting(checkpoint, "OpenVINO"):
            save(checkpoint, precision, output)

    return made_once(f"converted/{checkpoint.version}-openvino-{precision}-{FORMAT}", convert)


def plain_architecture(checkpoint: Checkpoint) -> str | None:
    """That of a model whose files can be read without torch."""
    is_plain = checkpoint.weights[-1].endswith(".safetensors") and "tokenizer.json" in checkpoint.files
    return checkpoint.settings("config.json").get("model_type") if is_plain else None


def _convert(checkpoint: Checkpoint, output: Path) -> None:
    with_numpy = plain_architecture(checkpoint) in ("llama", "t5", "roberta")
    if not with_numpy and not all(map(find_spec, ("torch", "transformers"))):
        architecture = checkpoint.settings("config.json").get("model_type")
        raise ParaguardError(
            f"Converting {checkpoint.name} ({architecture}) needs torch: {INSTALL_EXTRA}. "
            "Only Llama and T5 models with safetensors weights and a tokenizer.json do without."
        )
    with _converting(checkpoint, "CTranslate2"):
        if with_numpy:
            from paraguard.backends.local.specs import save

            save(checkpoint, output)
        else:
            _convert_with_torch(checkpoint.folder(), output)


@contextmanager
def _converting(checkpoint: Checkpoint, engine: str) -> Iterator[None]:
    source = checkpoint.folder()
    announce(f"Converting {checkpoint.name} for {engine}")
    from safetensors import SafetensorError

    try:
        yield
    except (ImportError, KeyError, NotImplementedError, RuntimeError, SafetensorError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).strip().split("\n")[0]
        raise ParaguardError(
            f"Could not convert {checkpoint.name}: {cause[:200]}. If its files in {source} are sound, "
            "serve it with vLLM or Ollama instead."
        ) from None


def _convert_with_torch(source: Path, output: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer

    TransformersConverter(str(source)).convert(str(output), force=True)
    config = json.loads((output / "config.json").read_bytes())
    # The converter writes null for a special token that a model lacks, and then cannot load it.
    config |= {role: config.get(role) or "" for role in ("bos_token", "eos_token", "unk_token")}
    (output / "config.json").write_text(json.dumps(config))
    # Older models have only a SentencePiece file.
    if tokenizer := getattr(AutoTokenizer.from_pretrained(source), "backend_tokenizer", None):
        tokenizer.save(str(output / "tokenizer.json"))
