"""Putting the files in a user's `--config-dir` among the choices, laid out as conf/ is."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from paraguard.config import choices
from paraguard.config.schema import Spec
from paraguard.config.secrets import refuse_credential
from paraguard.errors import ParaguardError

Files = Mapping[tuple[str, str], Path]  # by group and name


def add(folders: Sequence[Path]) -> list[str]:
    """Returns a warning for each file that cannot be used."""
    files = _found(folders)
    warnings = []
    for (group, name), path in files.items():
        try:
            if group == "experiment" or group not in choices.GROUPS:  # Hydra follows their `defaults`
                spec = _read(path)
            else:
                about = {"_about_": choices.describe(path), "_source_": str(path)}
                spec = _flat(group, name, files) | {key: choices.inert(text) for key, text in about.items()}
            choices.add(group, name, spec)
        except Exception as error:
            cause = "Its `defaults` lead back to it." if isinstance(error, RecursionError) else str(error)
            warnings.append(f"{path} cannot be used: {' '.join(cause.split())}")
    return list(dict.fromkeys(warnings))


def _found(folders: Sequence[Path]) -> Files:
    files: dict[tuple[str, str], Path] = {}
    for folder in folders:
        paths = [
            (group, path) for group in choices.FOLDERS for path in sorted((folder / group).glob("*.y*ml"))
        ]
        if not paths:
            raise ParaguardError(
                f"--config-dir {folder} holds no config. They go in a folder for each group, as in "
                f"{folder / 'model/NAME.yaml'}."
            )
        for kind, path in paths:
            for group in (kind, *choices.ROLES) if kind == "model" else (kind,):
                if path.stem in choices.names(group) or files.setdefault((group, path.stem), path) != path:
                    raise ParaguardError(f"There is a {group} named {path.stem} already. Rename {path}.")
    return files


def _flat(group: str, name: str, files: Files) -> Spec:
    """With the choices that its `defaults` name merged in, so that it stands alone as a packaged one does."""
    if (group, name) not in files:
        return choices.load(group, name)
    own = {"name": name} | _read(files[group, name])
    parts = []
    for entry in dict.fromkeys([*map(_base_name, own.pop("defaults", [])), "_self_"]):
        parts.append(own if entry == "_self_" else _flat(group, entry, files))
    merged = choices.plain(OmegaConf.merge(*parts)) | {"name": own["name"]}
    if "_target_" not in merged:
        raise ParaguardError("It needs a `_target_`, or another choice to start from: `defaults: [NAME]`.")
    return merged


def _base_name(entry: Any) -> str:
    """From `vllm`, or from Hydra's longer `/model@_here_: vllm`."""
    return re.sub(r".*/|@.*", "", str(next(iter(entry.values())) if isinstance(entry, dict) else entry))


def _read(path: Path) -> Spec:
    if not isinstance(node := OmegaConf.load(path), DictConfig):
        raise ParaguardError("It must hold `key: value` lines.")
    spec = choices.plain(node)
    refuse_credential("", spec)
    return spec
