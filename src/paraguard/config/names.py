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


def run_fields(config: Config, served: str | None = None) -> dict[str, str]:
    """Flat fields to group runs by."""
    return {
        "defense": _label("defense", config.defense),
        "attack": _label("attack", config.attack),
        "target": served or model_name(config.target or {"name": "no target"}),
    }


def run_name(config: Config, served: str | None = None) -> str:
    defense, *rest = run_fields(config, served).values()
    seed = [f"seed {config.seed}"] if config.seed else []
    return " · ".join([defense + _via(config), *rest, *seed])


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


def _label(group: str, spec: Spec) -> str:
    """The choice's name, with the parameters that were changed."""
    name = str(spec.get("name"))
    defaults = choices.load(group, name) if name in choices.names(group) else spec
    changed = [
        f"{key}={Path(str(value)).name if key == 'path' or key.endswith('_file') else value}"
        for key, value in without_secrets(spec).items()
        if not key.startswith("_") and key not in UNSAID and value != defaults.get(key)
    ]
    return f"{name}({', '.join(changed)})" if changed else name
