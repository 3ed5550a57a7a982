"""The choices in each group: packaged YAML files, and those added to Hydra's config store."""

from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from paraguard.config.schema import Spec
from paraguard.errors import ParaguardError

CONF = "paraguard.conf"
ROLES = ("target", "rewriter", "grader", "scorer")
GROUPS = ("experiment", "attack", "defense", "utility", "judge", "translator", *ROLES)
FOLDERS = ("model", *GROUPS, "hydra/launcher", "hydra/sweeper")
ALWAYS_CHOSEN = ("attack", "defense", "utility")  # each has a default, and a choice called none
PROVIDER = "added to paraguard"


def packaged(group: str) -> dict[str, Path]:
    folders = [group, "model"] if group in ROLES else [group]
    root = Path(str(files(CONF)))
    return {path.stem: path for folder in folders for path in (root / folder).glob("*.yaml")}


def add(group: str, name: str, spec: Spec) -> None:
    """Launchers carry Hydra's store to the jobs that they start."""
    package = {"experiment": "_global_", "utility": f"utility.{name}"}.get(group)
    ConfigStore.instance().store(name, spec, group, package, PROVIDER)


def added(group: str) -> dict[str, Spec]:
    entries = ConfigStore.instance().repo.get(group, {}).items()
    return {Path(name).stem: plain(e.node) for name, e in entries if getattr(e, "provider", "") == PROVIDER}


def forget_added() -> None:
    for group in FOLDERS:
        for name in added(group):
            del ConfigStore.instance().repo[group][f"{name}.yaml"]


def names(group: str) -> list[str]:
    return sorted({*packaged(group), *added(group)})


def load(group: str, name: str, *, resolve: bool = False) -> Spec:
    if name not in names(group):
        raise unknown(group, name)
    path = packaged(group).get(name)
    node = OmegaConf.load(path) if path else OmegaConf.create(added(group)[name])
    try:
        return cast(Spec, OmegaConf.to_container(node, resolve=resolve))
    except OmegaConfBaseException as error:
        raise ParaguardError(f"{group}={name}: {str(error).splitlines()[0]}") from None


def describe(path: Path) -> str:
    """A choice's first comment."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return next((line[2:] for line in lines if line.startswith("# ") and "@package" not in line), "")


def unknown(group: str, name: str) -> ParaguardError:
    guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, names(group), n=1))
    return ParaguardError(
        f"There is no {group} named {name}.{guess} `paraguard list {group}` shows the choices; your own need "
        "--plugin FILE or --config-dir DIR."
    )


def inert(text: str) -> str:
    return text.replace("${", "$ {")


def plain(node: Any) -> Spec:
    return cast(Spec, OmegaConf.to_container(node))
