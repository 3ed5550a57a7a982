"""A user's `--config-dir` and `--config-name`.

The files go into Hydra's store, and Hydra composes them. On its search path a choice would need a name and
a package of its own, and Hydra refuses a file there that has a completed copy in the store.
"""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from paraguard.config import choices
from paraguard.config.schema import Config, Spec
from paraguard.config.secrets import refuse_credential
from paraguard.errors import ParaguardError

OWN = "_own"


def add(folders: Sequence[Path]) -> list[str]:
    """Returns a warning for each file that cannot be used."""
    warnings = []
    for (group, name), path in _found(folders).items():
        try:
            _add(group, name, path)
        except Exception as error:
            cause = " ".join(str(error).split())
            warnings.append(f"{path} cannot be used: {cause}")
            choices.add(
                group, name, {"name": name, "_fault_": choices.never_interpolated(f"{path}: {cause}")}
            )
    return list(dict.fromkeys(warnings))


def _add(group: str, name: str, path: Path) -> None:
    content = _read(path)
    header = re.search(r"^# *@package +(\S+)", path.read_text(encoding="utf-8"), re.MULTILINE)
    written = header[1] if header else None
    if group not in choices.FOLDERS:
        return choices.store(group, name, content, written)
    own: Spec = {
        "_about_": choices.never_interpolated(choices.describe(path)),
        "_source_": choices.never_interpolated(str(path)),
    }
    if group == "experiment":
        return choices.add(group, name, own | content)
    own["name"], package = name, choices.package_of(group, name)
    is_global = written == "_global_" and bool({"hydra", *Config.__struct_fields__} & content.keys())
    if not (is_global or {"_target_", "defaults"} & content.keys()):
        raise ParaguardError("It needs a `_target_`, or another choice to start from: `defaults: [NAME]`.")
    for place, entry in enumerate(content.get("defaults", [])):
        if re.fullmatch(rf"(/({group}|model)/)?(?!_self_)[\w.-]+", str(entry)):  # the choice to start from
            content["defaults"][place] += f"@_global_.{package}" if is_global else "@_here_"
    node = reduce(lambda inner, key: {key: inner}, reversed(package.split(".") * is_global), own)
    return choices.store(
        group, name, choices.plain(OmegaConf.merge(node, content)), "_global_" if is_global else package
    )


def add_primary(name: str, folders: Sequence[Path]) -> str:
    """Puts a primary config on top of paraguard's, and returns the name that Hydra knows it by."""
    file = name if re.search(r"\.ya?ml$", name) else f"{name}.yaml"
    if not (path := next((f / file for f in (*folders, Path()) if (f / file).is_file()), None)):
        if name == choices.PRIMARY:
            return name
        raise ParaguardError(f"There is no {file} here or in a --config-dir.")
    try:
        own = _read(path)
    except Exception as error:
        raise ParaguardError(f"{path} cannot be used: {' '.join(str(error).split())}") from None
    included, chosen = [], {}
    for entry in own.pop("defaults", []):
        [(key, value)] = entry.items() if isinstance(entry, dict) else [("_", entry)]
        if (group := key.split()[-1].strip("/")) in choices.GROUPS or group.startswith("hydra/"):
            chosen[group] = value
        elif str(value).strip("/") not in (choices.PRIMARY, "_self_"):
            included.append(entry)
    chosen |= _add_inline_choices(own)
    overrides = [{f"override /{group}": value} for group, value in chosen.items()]
    choices.store("", OWN, {"defaults": [choices.PRIMARY, *included, "_self_", *overrides], **own})
    return OWN


def _add_inline_choices(primary: Spec) -> dict[str, Any]:
    """Those that are written out, as in a run's stored config. Merged, they would mix with the defaults."""

    def is_whole(spec: Any) -> bool:
        return isinstance(spec, dict) and ("_target_" in spec or spec.get("name") == "none")

    chosen: dict[str, Any] = {}
    for group in choices.GROUPS:
        if is_whole(primary.get(group)):
            choices.add(group, OWN, {"name": "own"} | primary.pop(group))
            chosen[group] = OWN
    for name, spec in list((primary.get("utility") or {}).items()):
        if is_whole(spec):
            choices.add("utility", f"_{name}", {"name": name} | primary["utility"].pop(name))
            chosen.setdefault("utility", []).append(f"_{name}")
    return chosen


def _found(folders: Sequence[Path]) -> Mapping[tuple[str, str], Path]:
    """By group and name. Under Hydra, the second of two namesakes would silently lose."""
    files: dict[tuple[str, str], Path] = {}
    for folder in folders:
        paths = [path for depth in range(3) for path in sorted(folder.glob("[!.]*/" * depth + "*.y*ml"))]
        if not paths:
            raise ParaguardError(
                f"--config-dir {folder} holds no config. They go in a folder for each group, as in "
                f"{folder / 'model/NAME.yaml'}."
            )
        for path in paths:
            kind = "/".join(path.relative_to(folder).parts[:-1])
            if not kind and path.stem in (choices.PRIMARY, "hydra", "overrides", "multirun"):
                continue  # what a run stores
            for group in (kind, *choices.ROLES) if kind == "model" else [kind]:
                is_taken = kind and path.stem in choices.names(group)
                if is_taken or files.setdefault((group, path.stem), path) != path:
                    raise ParaguardError(
                        f"There is a {group or 'config'} named {path.stem} already. Rename {path}."
                    )
    return files


def _read(path: Path) -> Spec:
    if not isinstance(node := OmegaConf.load(path), DictConfig):
        raise ParaguardError("It must hold `key: value` lines.")
    spec = choices.plain(node)
    refuse_credential("", spec)
    return spec
