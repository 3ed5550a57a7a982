"""The choices in each group: packaged YAML files, and those added to Hydra's config store."""

from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from paraguard.config.schema import Spec
from paraguard.errors import ParaguardError

CONF = "paraguard.conf"
HYDRA_VERSION = "1.3"
PRIMARY = "config"
ROLES = ("target", "rewriter", "grader", "scorer", "guard")
GROUPS = ("experiment", "attack", "defense", "utility", "judge", "translator", *ROLES)
FOLDERS = ("model", *GROUPS)
ALWAYS_CHOSEN = ("attack", "defense", "utility")  # each has a default, and a choice called none
PROVIDER = "added to paraguard"


def packaged(group: str) -> dict[str, Path]:
    folders = [group, "model"] if group in ROLES else [group]
    root = Path(str(files(CONF)))
    return {path.stem: path for folder in folders for path in (root / folder).glob("*.yaml")}


def package_of(group: str, name: str) -> str:
    """Where in the config a choice goes."""
    return {"utility": f"utility.{name.lstrip('_')}", "experiment": "_global_"}.get(
        group, group.replace("/", ".")
    )


def add(group: str, name: str, spec: Spec) -> None:
    store(group, name, spec, package_of(group, name))


def store(group: str, name: str, node: Spec, package: str | None = None) -> None:
    """Launchers carry Hydra's store to the jobs that they start."""
    ConfigStore.instance().store(name, node, group or None, package, PROVIDER)


def added(group: str) -> dict[str, Spec]:
    entries = ConfigStore.instance().repo.get(group, {}).items()
    own = {Path(name).stem: entry for name, entry in entries if getattr(entry, "provider", "") == PROVIDER}
    return {name: plain(entry.node) for name, entry in own.items()}


def primary(name: str) -> Spec:
    """A user's primary config. It is empty for paraguard's own."""
    return {} if name == PRIMARY else plain(ConfigStore.instance().load(f"{name}.yaml").node)


def forget_added(level: dict[str, Any] | None = None) -> None:
    level = ConfigStore.instance().repo if level is None else level
    for name, entry in list(level.items()):
        if isinstance(entry, dict):
            forget_added(entry)
        elif entry.provider == PROVIDER:
            del level[name]


def names(group: str) -> list[str]:
    return sorted({*packaged(group), *added(group)})


def load(group: str, name: str, *, resolve: bool = False) -> Spec:
    if name not in names(group):
        raise unknown(group, name)
    path = packaged(group).get(name)
    node = OmegaConf.load(path) if path else OmegaConf.create(added(group)[name])
    if group != "experiment" and not path and ("defaults" in node or "name" not in node):
        node = OmegaConf.create(_with_bases(group, name, str(added(group))))
    try:
        return cast(Spec, OmegaConf.to_container(node, resolve=resolve))
    except OmegaConfBaseException as error:
        raise ParaguardError(f"{group}={name}: {str(error).splitlines()[0]}") from None


@cache
def _with_bases(group: str, name: str, _stored: str) -> Spec:
    return plain(OmegaConf.select(composed([f"{group}={name}"], PRIMARY), package_of(group, name)))


def composed(overrides: list[str], config_name: str) -> DictConfig:
    outer = GlobalHydra.instance().hydra  # the caller may be a Hydra app itself
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module(CONF, version_base=HYDRA_VERSION):
            return hydra.compose(config_name, overrides, return_hydra_config=True)
    finally:
        GlobalHydra.instance().hydra = outer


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


def never_interpolated(text: str) -> str:
    return text.replace("${", "$ {")


def plain(node: Any) -> Spec:
    return cast(Spec, OmegaConf.to_container(node))
