"""A user's `--config-dir` and `--config-name`.

The files go into Hydra's store, since its search path would take a choice as it is written. Here a choice
gets its name, its package and the choice that it starts from, so that it can be a step or a voter too.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from paraguard.config import choices
from paraguard.config.schema import Config, Spec
from paraguard.config.secrets import refuse_credential
from paraguard.errors import ParaguardError

Files = Mapping[tuple[str, str], Path]  # by group and name
OWN = "_own"


def add(folders: Sequence[Path]) -> list[str]:
    """Returns a warning for each file that cannot be used."""
    files = _found(folders)
    warnings = []
    for (group, name), path in files.items():
        try:
            if group == "experiment" or group not in choices.FOLDERS:
                choices.store(
                    group, name, _read(path), "_global_" if group == "experiment" else _package(path)
                )
                continue
            about = {"_about_": choices.describe(path), "_source_": str(path)}
            spec = _flat(group, name, files) | {key: choices.inert(text) for key, text in about.items()}
            choices.add(group, name, spec, _parts(group, name, path)[1])
        except Exception as error:
            cause = "Its `defaults` lead back to it." if isinstance(error, RecursionError) else str(error)
            warnings.append(f"{path} cannot be used: {' '.join(cause.split())}")
    return list(dict.fromkeys(warnings))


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
        group, value = _entry(entry)
        if isinstance(entry, dict) and (group in choices.GROUPS or group.startswith("hydra/")):
            chosen[group] = value
        elif value not in (choices.PRIMARY, "_self_"):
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


def _found(folders: Sequence[Path]) -> Files:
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
            for group in (kind, *choices.ROLES) if kind == "model" else (kind,):
                if (kind and path.stem in choices.names(group)) or files.setdefault(
                    (group, path.stem), path
                ) != path:
                    raise ParaguardError(
                        f"There is a {group or 'config'} named {path.stem} already. Rename {path}."
                    )
    return files


def _flat(group: str, name: str, files: Files) -> Spec:
    """With the choices that it starts from merged in, so that it stands alone as a packaged one does."""
    if (group, name) not in files:
        return choices.load(group, name)
    own = {"name": name} | _parts(group, name, files[group, name])[0]
    entries = own.pop("defaults", [])
    bases = dict.fromkeys([*(_entry(entry)[1] for entry in entries if _is_base(entry, group)), "_self_"])
    parts = [own if base == "_self_" else _flat(group, base, files) for base in bases]
    merged = choices.plain(OmegaConf.merge(*parts)) | {"name": own["name"]}
    if "_target_" not in merged:
        raise ParaguardError("It needs a `_target_`, or another choice to start from: `defaults: [NAME]`.")
    others = [*merged.get("defaults", [])[1:], *(entry for entry in entries if not _is_base(entry, group))]
    if others:  # Hydra puts these over what the choice starts from, and its own settings over them
        choices.store(f"{OWN}/{group}", name, own)
        merged["defaults"] = ["_self_", *others, f"/{OWN}/{group}/{name}@_here_"]
    return merged


def _parts(group: str, name: str, path: Path) -> tuple[Spec, Spec | None]:
    """The choice's own settings and, in a file of `# @package _global_`, all that it sets elsewhere."""
    content = _read(path)
    if _package(path) != "_global_" or not {"hydra", *Config.__struct_fields__} & content.keys():
        return content, None
    own, entries = content.pop(group, {}), content.pop("defaults", [])
    own = own.get(name, own) if group == "utility" else own
    bases = [entry for entry in entries if _is_base(entry, group)]
    return own | {"defaults": bases}, {"defaults": [e for e in entries if e not in bases], **content}


def _is_base(entry: Any, group: str) -> bool:
    return _entry(entry)[0] in ("", group, "model")


def _entry(entry: Any) -> tuple[str, Any]:
    """The group and the name in an entry of `defaults`, such as `vllm` or `/model@_here_: vllm`."""
    if isinstance(entry, dict):
        [(key, name)] = entry.items()
        return key.split()[-1].partition("@")[0].strip("/"), name
    group, _, name = str(entry).partition("@")[0].rpartition("/")
    return group.strip("/"), name


def _package(path: Path) -> str | None:
    header = re.search(r"^# *@package +(\S+)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return header[1] if header else None


def _read(path: Path) -> Spec:
    if not isinstance(node := OmegaConf.load(path), DictConfig):
        raise ParaguardError("It must hold `key: value` lines.")
    spec = choices.plain(node)
    refuse_credential("", spec)
    return spec
