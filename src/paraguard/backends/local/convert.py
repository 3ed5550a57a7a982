"""From a checkpoint to a folder that CTranslate2 loads."""

import json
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


def _convert(checkpoint: Checkpoint, output: Path) -> None:
    architecture = checkpoint.settings("config.json").get("model_type")
    with_numpy = (
        architecture in ("llama", "t5")
        and checkpoint.weights[-1].endswith(".safetensors")
        and "tokenizer.json" in checkpoint.files
    )
    if not with_numpy and not all(map(find_spec, ("torch", "transformers"))):
        raise ParaguardError(
            f"Converting {checkpoint.name} ({architecture}) needs torch: {INSTALL_EXTRA}. "
            "Only Llama and T5 models with safetensors weights and a tokenizer.json do without."
        )
    source = checkpoint.folder()
    announce(f"Converting {checkpoint.name} for CTranslate2")
    from safetensors import SafetensorError

    try:
        if with_numpy:
            from paraguard.backends.local.specs import save

            save(checkpoint, output)
        else:
            _convert_with_torch(source, output)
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
