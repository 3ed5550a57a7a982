"""A setting with a `_target_` of its own becomes an object, as under Hydra's `instantiate`.

That function is not used, since it would read `${...}` in a text again, and cannot name a plug-in's file.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from omegaconf import OmegaConf

from paraguard.config.code import locate
from paraguard.config.schema import Spec

HYDRA_KEYS = ("_target_", "_convert_", "_recursive_", "_partial_")


def argument(value: Any, owner: Spec) -> Any:
    """A setting as the code that `owner` names gets it. Containers are plain, unless it asks otherwise."""
    if owner.get("_recursive_", True):
        value = _instantiated(value)
    if owner.get("_convert_") == "none" and isinstance(value, dict | list):
        return OmegaConf.create(value, flags={"allow_objects": True})
    return value


def targets_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict) and "_target_" in value:
        yield value["_target_"]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from targets_in(item)


def _instantiated(value: Any) -> Any:
    if not any(targets_in(value)):
        return value
    if isinstance(value, list):
        return list(map(_instantiated, value))
    if "_target_" not in value:
        return {key: _instantiated(item) for key, item in value.items()}
    given = {key: argument(item, value) for key, item in value.items() if key not in HYDRA_KEYS}
    make = partial(locate(value["_target_"]), *given.pop("_args_", ()), **given)
    return make if value.get("_partial_") else make()
