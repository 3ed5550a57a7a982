"""What is stored with a run so that it can be made again with no server, model or data file."""

import inspect
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from paraguard.config.builder import Builder
from paraguard.config.code import is_users_code, locate
from paraguard.config.schema import Config, Spec
from paraguard.config.secrets import HOLDS_A_SECRET, without_secrets
from paraguard.config.sources import files_of

RECIPE = "recipe.json"
FILES = "files"  # the folder of the user's own, beside the recipe
COPIED = "<files>"  # stands for that folder in a setting
LARGEST_FILE = 2**22
# Those attributes of a backend that decide what it is asked, how its answers are read, and their price.
_TRAITS = ("local", "shows_opened_reasoning", "hub", "max_characters", "by_sentence", "remember_languages")
_ABILITIES = ("score", "pace")  # methods that only some have


class Helper(Struct):
    """A model or the translator, as far as the cache needs to know it."""

    identity: dict[str, Any]
    traits: dict[str, Any]
    abilities: list[str]
    languages: list[str]
    cache: str  # its folder, on the machine that ran it
    answers: list[int]  # the marks of those that were used


class Recipe(Struct):
    settings: Spec  # resolved, so that nothing is left to Hydra or to the environment
    helpers: dict[str, Helper]  # by role
    noted: dict[str, Any] = {}  # see `calls.noted`
    is_rejudged: bool = False


def recipe_files(
    config: Config, builder: Builder, noted: dict[str, Any] | None = None, *, is_rejudged: bool = False
) -> dict[str, bytes]:
    """After the last call. The user's files are copied now, since they may be edited later."""
    helpers = {
        role: Helper(
            without_secrets(service.identity),
            {name: getattr(service.backend, name) for name in _TRAITS if hasattr(service.backend, name)},
            [name for name in _ABILITIES if hasattr(service.backend, name)],
            builder.helper(role).value.listed if role == "translator" else [],
            str(service.cache.folder.resolve()),
            sorted(service.cache.used),
        )
        for role, service in builder.services.items()
        if service.cache and not getattr(service.backend, "delegates", False)
    }
    copies = _Copies()
    settings = msgspec.structs.asdict(config) | {"folder": None, "hydra_files": {}, "named": builder.named}
    recipe = Recipe(without_secrets(copies.moved(settings)), helpers, noted or {}, is_rejudged)
    return copies.files | {RECIPE: msgspec.json.encode(recipe, enc_hook=repr)}


class _Copies:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._roots: list[Path] = []

    def moved(self, value: Any, key: str = "") -> Any:
        """The settings, with each of the user's files named by its copy. A live object becomes None."""
        if key == "_target_":
            return self._target(value) if isinstance(value, str) else None
        if isinstance(value, dict):
            return {inner: self.moved(item, str(inner)) for inner, item in value.items()}
        if isinstance(value, list):
            return list(map(self.moved, value))
        if isinstance(value, str) and re.fullmatch(r".*_file|common_words", key):
            path, is_secret = Path(value).expanduser(), HOLDS_A_SECRET.search(key.removesuffix("_file"))
            if not is_secret and path.is_file() and path.stat().st_size <= LARGEST_FILE:
                return self._copy(path, path.parent)
        return value

    def _target(self, target: str) -> str:
        if target.startswith("paraguard."):
            return target
        try:
            code = locate(target)
        except Exception:  # then the run did not use it
            return target
        if not is_users_code(code) or not (module := inspect.getmodule(code)):
            return target
        file, package = Path(str(module.__file__)), module.__package__
        root = file.parents[package.count(".") + 1 if package else 0]
        copies = {str(path): self._copy(path, root) for path in files_of(module)}
        named, _, name = target.rpartition(":")
        return f"{copies[named]}:{name}" if named in copies else target

    def _copy(self, path: Path, root: Path) -> str:
        self._roots += [root] * (root not in self._roots)
        name = f"{self._roots.index(root)}/{path.relative_to(root).as_posix()}"
        text = without_secrets(path.read_bytes().decode(errors="surrogateescape"))
        self.files[f"{FILES}/{name}"] = text.encode(errors="surrogateescape")
        return f"{COPIED}/{name}"
