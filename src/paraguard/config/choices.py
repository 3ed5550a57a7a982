"""The choices in each group: packaged YAML files, and plug-ins in Hydra's config store."""

from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from paraguard.config.schema import Spec
from paraguard.errors import ParaguardError

CONF = "paraguard.conf"
ROLES = ("target", "rewriter", "grader", "scorer")
GROUPS = ("experiment", "attack", "defense", "utility", "judge", "translator", *ROLES)


def packaged(group: str) -> dict[str, Path]:
    folders = [group, "model"] if group in ROLES else [group]
    root = Path(str(files(CONF)))
    return {path.stem: path for folder in folders for path in (root / folder).glob("*.yaml")}


def stored(group: str) -> dict[str, Spec]:
    nodes = ConfigStore.instance().repo.get(group, {}) if group not in ROLES else {}
    return {Path(name).stem: _plain(entry.node) for name, entry in nodes.items()}


def names(group: str) -> list[str]:
    return sorted({*packaged(group), *stored(group)})


def load(group: str, name: str) -> Spec:
    if path := packaged(group).get(name):
        return _plain(OmegaConf.load(path))
    if spec := stored(group).get(name):
        return spec
    raise unknown(group, name)


def describe(path: Path) -> str:
    """A choice's first comment."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return next((line[2:] for line in lines if line.startswith("# ") and "@package" not in line), "")


def unknown(group: str, name: str) -> ParaguardError:
    guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, names(group), n=1))
    return ParaguardError(f"There is no {group} named {name}.{guess} The choices: {', '.join(names(group))}.")


def _plain(node: Any) -> Spec:
    return cast(Spec, OmegaConf.to_container(node))
