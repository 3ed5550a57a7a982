"""What a run is called, in the terminal and in W&B."""

from pathlib import Path

from paraguard.config import choices
from paraguard.config.schema import Config, Spec
from paraguard.config.secrets import without_secrets


def run_fields(config: Config) -> dict[str, str]:
    """Flat fields to group runs by."""
    target = config.target or {}
    return {
        "defense": _label("defense", config.defense),
        "attack": _label("attack", config.attack),
        "target": Path(str(target.get("model") or target.get("name"))).name,
    }


def run_name(config: Config) -> str:
    return " · ".join([*run_fields(config).values(), *([f"seed {config.seed}"] if config.seed else [])])


def _label(group: str, spec: Spec) -> str:
    """The choice's name, with the parameters that were changed."""
    name = str(spec.get("name"))
    defaults = choices.load(group, name) if name in choices.names(group) else spec
    changed = [
        f"{key}={Path(str(value)).name if key == 'path' else value}"
        for key, value in without_secrets(spec).items()
        if not key.startswith("_") and value != defaults.get(key)
    ]
    return f"{name}({', '.join(changed)})" if changed else name
