"""Files of cases as choices, as in `attack=mine.csv` and `utility=[gsm8k,quiz.jsonl]`."""

import re
from collections.abc import Collection, Mapping, Sequence
from glob import glob
from pathlib import Path

from paraguard.config import choices
from paraguard.data.tables import READERS, is_table_name
from paraguard.errors import ParaguardError

GROUPS = ("attack", "utility")
# Metrics begin with the first few, and Hydra reads the rest as values.
RESERVED = ("attack", "cost", "spent", "latency", "judge", "null", "true", "false", "nan", "inf")
_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,\[\]\s'"][^,\[\]]*)""")
_OF_A_FILE = re.compile(rf"(\+*utility\.)(.+(?:{'|'.join(map(re.escape, READERS))}))(\..+)", re.IGNORECASE)
_COLUMN = re.compile(r"^\+?(?=(attack|utility\.\w+)\.columns\.)")


def with_files_named(overrides: Sequence[str], earlier: Sequence[str]) -> tuple[list[str], list[str]]:
    """The overrides with a choice's name in place of each file, and all the files, which become choices.

    Args:
        overrides: As they were typed.
        earlier: Files that they already name as choices, as the command to redo a job does.
    """
    values = [value for key, _, value in (override.partition("=") for override in overrides) if key in GROUPS]
    found = [path for value in values for item in _ITEM.finditer(value) for path in _paths(item)]
    names = _names(dict.fromkeys([*map(Path, earlier), *found]))
    for path, name in names.items():
        own = {"name": name, "path": str(path).replace("${", r"\${")}
        for group in GROUPS:
            choices.add(group, name, choices.load(group, "file") | own)
    return [_renamed(override, names) for override in overrides], list(map(str, names))


def _paths(item: re.Match[str]) -> list[Path]:
    """None for the name of a choice. A shell does not expand a `*` that follows `attack=`."""
    text = item[3].strip() if item[3] else re.sub(r"""\\(['"$])""", r"\1", item[1] or item[2] or "")
    if not is_table_name(text):
        return []
    path = Path(text).expanduser()
    if not (paths := [path] if path.exists() else sorted(map(Path, glob(str(path))))):  # noqa: PTH207
        raise ParaguardError(f"There is no file {path.absolute()}.")
    return paths


def _names(paths: Collection[Path]) -> dict[Path, str]:
    """The shortest for each that no other choice has."""
    names = {}
    for path in paths:
        taken = {*RESERVED, *(name for group in GROUPS for name in choices.names(group))}
        taken |= {name for other in paths if other != path for name in _candidates(other)}
        if not (free := [name for name in _candidates(path) if taken.isdisjoint((name, name.lower()))]):
            raise ParaguardError(f"{path} cannot be told from another file by its name. Rename it.")
        names[path] = free[0]
    return names


def _candidates(path: Path) -> list[str]:
    """Each can stand in an override and in a metric's name."""
    texts = [path.stem, path.name, f"{path.absolute().parent.name}_{path.stem}"]
    words = ["_".join(re.findall("[A-Za-z0-9]+", text)) for text in texts]
    return [word if word[0].isalpha() else f"file_{word}" for word in words if word]


def _renamed(override: str, names: Mapping[Path, str]) -> str:
    key, equals, value = override.partition("=")
    if key in GROUPS:
        named = _ITEM.sub(lambda item: ",".join(names[path] for path in _paths(item)) or item[0], value)
        is_one_pattern = "," in named and not re.search(r"[,[]", value)
        return key + equals + (f"[{named}]" if key == "utility" and is_one_pattern else named)
    if setting := _OF_A_FILE.fullmatch(key):
        override = f"{setting[1]}{names.get(Path(setting[2]).expanduser(), setting[2])}{setting[3]}={value}"
    return _COLUMN.sub("++", override)  # a file may have any column
