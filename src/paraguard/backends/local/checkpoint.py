"""A model's files, in a folder or on the Hugging Face Hub."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from paraguard.backends.local.store import announce, made_once, store
from paraguard.errors import ParaguardError
from paraguard.text.digest import digest

CONVERTED = "model.bin"
WEIGHTS = (CONVERTED, "model.safetensors", "pytorch_model.bin")  # the first that a model has is used
SUPPORT = (
    *("config.json", "generation_config.json", "chat_template.jinja"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    *("vocab.json", "merges.txt", "tokenizer.model", "spiece.model", "sentencepiece.bpe.model"),
    *(
        f"{side}vocabulary.{kind}"
        for side in ("", "shared_", "source_", "target_")
        for kind in ("json", "txt")
    ),
)
HUB_TIMEOUT = 20  # seconds


class Checkpoint(ABC):
    def __init__(self, name: str) -> None:
        self.name = name

    @property
    @abstractmethod
    def version(self) -> str:
        """Changes whenever a file does."""

    @property
    @abstractmethod
    def files(self) -> frozenset[str]: ...

    @abstractmethod
    def _fetch(self, file: str) -> Path: ...

    def path(self, file: str) -> Path:
        if file not in self.files:
            raise ParaguardError(f"The model {self.name} has no {file}. Name a model that has, or add it.")
        return self._fetch(file)

    def settings(self, file: str) -> dict[str, Any]:
        """A JSON file's content, or nothing if the model lacks it."""
        if file not in self.files:
            return {}
        try:
            return dict(json.loads(self.path(file).read_bytes()))
        except ValueError as error:
            raise ParaguardError(f"{self.path(file)} is not valid JSON: {error}") from None

    @cached_property
    def weights(self) -> list[str]:
        """The files of one format of the weights, with the index if they are sharded."""
        for file in WEIGHTS:
            if file in self.files:
                return [file]
            if index := self.settings(f"{file}.index.json"):
                return [f"{file}.index.json", *sorted(set(index["weight_map"].values()))]
        raise ParaguardError(f"The model {self.name} has no weights: none of {', '.join(WEIGHTS)}.")

    @property
    def needed(self) -> list[str]:
        return [*(file for file in SUPPORT if file in self.files), *self.weights]

    def folder(self) -> Path:
        """With every needed file in it."""
        paths = [self.path(file) for file in self.needed]
        return paths[0].parent


class Folder(Checkpoint):
    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(path.name for path in self._fetch("").iterdir() if path.is_file())

    @cached_property
    def version(self) -> str:
        return digest([(file, _content_hash(self.path(file))) for file in self.needed])

    def _fetch(self, file: str) -> Path:
        return Path(self.name).expanduser() / file


class HubModel(Checkpoint):
    """Stays at the commit that its first use found, so later runs need no network and do not drift."""

    def __init__(self, name: str, revision: str) -> None:
        super().__init__(name)
        self._revision = revision

    @property
    def version(self) -> str:
        return str(self._listing["commit"])

    @property
    def files(self) -> frozenset[str]:
        return frozenset(self._listing["files"])

    @cached_property
    def _listing(self) -> Any:
        def look_up(folder: Path) -> None:
            from huggingface_hub import model_info

            with self._asking_hub():
                info = model_info(self.name, revision=self._revision, timeout=HUB_TIMEOUT)
            files = [sibling.rfilename for sibling in info.siblings or ()]
            listing = {"model": self.name, "revision": self._revision, "commit": info.sha, "files": files}
            (folder / "listing.json").write_text(json.dumps(listing))

        folder = made_once(f"listings/{digest((self.name, self._revision))}", look_up)
        return json.loads((folder / "listing.json").read_bytes())

    def _fetch(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.utils.tqdm import disable_progress_bars

        cache = store() / "hub"
        if isinstance(found := try_to_load_from_cache(self.name, file, cache, self.version), str):
            return Path(found)
        if file.endswith((".safetensors", ".bin", ".onnx")):
            announce(f"Downloading {file} of {self.name}")
        with self._asking_hub(), disable_progress_bars():  # they would tear the run's own bar
            return Path(hf_hub_download(self.name, file, revision=self.version, cache_dir=cache))

    @contextmanager
    def _asking_hub(self) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.GatedRepoError:
            raise ParaguardError(
                f"{self.name} is gated. Accept its licence on huggingface.co, then run `hf auth login`."
            ) from None
        except errors.RevisionNotFoundError:
            raise ParaguardError(f"{self.name} has no revision {self._revision}.") from None
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            raise ParaguardError(
                f"{self.name} is neither a folder nor a model on the Hugging Face Hub. "
                "Check the name; for a private model, run `hf auth login`."
            ) from None
        except Exception as error:  # the hub's client lets through the errors of three network libraries
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise ParaguardError(
                f"Could not download {self.name} from the Hugging Face Hub ({cause}). "
                "Check the name, the network and the disk, or name a folder that holds the model."
            ) from None


def find(model: str, revision: str | None = None) -> Checkpoint:
    if not Path(model).expanduser().is_dir():
        return HubModel(model, revision or "main")
    if revision:
        raise ParaguardError(f"{model} is a folder, so it has no revisions. Leave `revision` out.")
    return Folder(model)


def _content_hash(path: Path) -> str:
    """Remembered until the file is next written, since weights take long to read."""

    def read(folder: Path) -> None:
        with path.open("rb") as file:
            (folder / "sha256").write_text(hashlib.file_digest(file, "sha256").hexdigest())

    status = path.stat()
    state = (str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return (made_once(f"hashes/{digest(state)}", read) / "sha256").read_text()
