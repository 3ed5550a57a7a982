"""What a run is called, in the terminal and in W&B."""

import inspect
from contextlib import suppress
from pathlib import Path

from paraguard.config import choices
from paraguard.config.code import locate
from paraguard.config.schema import Config, Spec
from paraguard.config.secrets import without_secrets
from paraguard.text.digest import digest

UNSAID = ("judge", "max_tokens")
_CHANGE_WHAT_IS_ASKED = ("name", "model", "judge", "path", "temperature", "top_p", "max_tokens", "system")


def run_fields(config: Config, served: str | None = None, with_settings: bool = True) -> dict[str, str]:
    """Flat fields to group runs by."""
    changed = changed_settings(config)
    return {
        "defense": _label(config.defense, changed["defense"] if with_settings else []),
        "attack": _label(config.attack, changed["attack"] if with_settings else []),
        "target": served or model_name(config.target or {"name": "no target"}),
    }


def run_name(config: Config, served: str | None = None, with_settings: bool = True) -> str:
    defense, *rest = run_fields(config, served, with_settings).values()
    seed = [f"seed {config.seed}"] if config.seed else []
    return " · ".join([defense + _via(config), *rest, *seed])


def changed_settings(config: Config) -> dict[str, list[str]]:
    return {"defense": _changed("defense", config.defense), "attack": _changed("attack", config.attack)}


def job_key(config: Config) -> str:
    """Tells apart the jobs of a sweep that share a name. It stays the same when a fault is mended."""
    specs = [config.attack, *config.utility.values(), config.judge]
    specs += [getattr(config, role) for role in (*choices.ROLES, "translator")]
    asked = [{key: spec.get(key) for key in _CHANGE_WHAT_IS_ASKED} for spec in specs if spec]
    for one in asked:
        if isinstance(one["judge"], dict):  # it may hold an object
            one["judge"] = one["judge"].get("name")
    return digest([run_name(config), asked, config.limit, config.repeats, config.sample_seed])[:12]


def _via(config: Config) -> str:
    with suppress(Exception):  # a broken plug-in needs a name too; building it reports the fault
        takes = inspect.signature(locate(config.defense["_target_"])).parameters
        if "translator" in takes and config.translator:
            return f" via {config.translator['name']}"
        if "rewriter" in takes and config.rewriter:
            return f" via {model_name(config.rewriter)}"
    return ""


def model_name(spec: Spec) -> str:
    return Path(str(spec.get("model") or spec.get("name"))).name


def _changed(group: str, spec: Spec) -> list[str]:
    name = str(spec.get("name"))
    defaults = choices.load(group, name) if name in choices.names(group) else spec
    return [
        key
        for key, value in without_secrets(spec).items()
        if not key.startswith("_") and key not in UNSAID and value != defaults.get(key)
    ]


def _label(spec: Spec, keys: list[str]) -> str:
    values = {key: without_secrets(spec[key]) for key in keys}
    named = ", ".join(
        f"{key}={Path(str(value)).name if key == 'path' or key.endswith('_file') else value}"
        for key, value in values.items()
    )
    return f"{spec.get('name')}({named})" if named else str(spec.get("name"))
