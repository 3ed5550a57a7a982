"""A command's arguments: what they bring is registered, and the overrides are put as Hydra needs them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from paraguard.config import choices, own_configs, own_files, plugins
from paraguard.config.secrets import refuse_credential
from paraguard.config.text import takes_a_name
from paraguard.errors import ParaguardError
from paraguard.output.terminal import warn

TAKE_NO_VALUE = ("-m", "--multirun", "-r", "--run", "--resolve")
NEVER_A_NUMBER = re.compile(  # Hydra would read 1.10 as 1.1
    rf"({'|'.join(choices.ROLES)}|translator)\.(model|revision|system)|wandb\.(project|entity|group)"
    r"|(attack|utility\.\w+)\.(path|instruction|made_for|columns\.\w+)|.*(_file|[._]dir)|common_words"
)


class Arguments(NamedTuple):
    overrides: list[str]
    flags: list[str]  # Hydra's own, with their values
    sources: list[str]  # the options that bring further choices
    config_name: str


def prepare(arguments: Sequence[str]) -> Arguments:
    rest = [re.sub(r"^-cn\b", "--config-name", word) for word in arguments]
    rest = [re.sub(r"^(-cd|-cp|--config-path)\b", "--config-dir", word) for word in rest]
    files, rest = take_option(rest, "--plugin")
    folders, rest = take_option(rest, "--config-dir")
    names, rest = take_option(rest, "--config-name")
    cases, rest = take_option(rest, "--cases")  # as the command to redo a job names them
    overrides: list[str] = []
    flags: list[str] = []
    for before, word in zip(["", *rest], rest, strict=False):
        follows_flag = before.startswith("-") and "=" not in before and before not in TAKE_NO_VALUE
        is_flag = word.startswith("-") or (follows_flag and "=" not in word)
        (flags if is_flag else overrides).append(word)
    add_choices(files, folders, None if names else " ".join(overrides))
    paths = [Path(folder).expanduser() for folder in folders]
    config_name = own_configs.add_primary(names[-1], paths) if names else choices.PRIMARY
    overrides, cases = own_files.with_files_named(overrides, cases)
    options = {"--cases": cases, "--plugin": files, "--config-dir": folders, "--config-name": names}
    sources = [f"{option}={value}" for option, values in options.items() for value in values]
    return Arguments(list(map(as_meant, overrides)), flags, sources, config_name)


def add_choices(files: Sequence[str], folders: Sequence[str], command: str | None = None) -> None:
    """Of the installed plug-ins only those that `command` may use are imported. None uses all."""
    if command and (folders or "glob(" in command or "experiment=" in command):
        command = None
    choices.forget_added()  # a notebook adds them again for each run
    warnings = plugins.add([Path(file).expanduser() for file in files], command)
    for warning in warnings + own_configs.add([Path(folder).expanduser() for folder in folders]):
        warn(warning)


def take_option(arguments: Sequence[str], option: str) -> tuple[list[str], list[str]]:
    """The values of `option VALUE` and `option=VALUE`, and the other arguments."""
    values, rest, remaining = [], [], iter(arguments)
    for argument in remaining:
        if argument.startswith(f"{option}="):
            values.append(argument.partition("=")[2])
        elif argument != option:
            rest.append(argument)
        elif (value := next(remaining, None)) is None:
            raise ParaguardError(f"{option} needs a value.")
        else:
            values.append(value)
    return values, rest


def quoted(text: str) -> str:
    """In Hydra's grammar, so that text stays text."""
    return QuotedString(re.sub(r"(\\*)\$\{", r"\1\1\\${", text), Quote.single).with_quotes()


def as_meant(override: str) -> str:
    head, equals, value = override.partition("=")
    key = head.lstrip("+")
    if not equals:
        return override
    refuse_credential(key, value.strip("'\""))
    if key == "hydra.job.chdir" and value.lower() != "false":
        raise ParaguardError(
            "With hydra.job.chdir each run would miss your files and the cache. Leave it out."
        )
    if key == "hydra/sweeper":
        raise ParaguardError("paraguard has a sweeper of its own. Leave hydra/sweeper out.")
    if key in choices.GROUPS:
        return _choice(key, value, adds=head != key)
    if key.endswith(".dir"):  # Hydra would make a folder called ~
        value = re.sub(r"""^(['"])~/""", lambda found: f"{found[1]}{Path.home()}/", value)
    if _is_prompt_text(key, value.strip("'\"")):
        value = _without_interpolation(value)
    if re.match(r"""['"[{]""", value) or (re.search(r"""['"[{(]""", value) and _is_readable(value)):
        return f"{head}={value}"
    return f"{head}={','.join(_plain_value(key, part) for part in _swept(value))}"


def _is_prompt_text(key: str, value: str) -> bool:
    """Unless it is nothing but a reference to another setting, such as ${seed}."""
    group, name = key.partition(".")[0], key.rpartition(".")[2]
    if name in ("system", "instruction"):
        return not re.fullmatch(r"\$\{_[\w.]+\}", value)
    is_text = group in ("defense", "judge", "attack", "utility") and (
        name == "steps" or not takes_a_name(name)
    )
    return is_text and not re.fullmatch(r"\$\{[\w.]+\}", value)


def _without_interpolation(value: str) -> str:
    """What has been escaped for Hydra already stays as it is."""
    if "${" not in value or re.match(r"""['"[{]""", value):
        return re.sub(r"(?<!\\)\$\{", r"\\${", value)
    return ",".join(quoted(part.replace("\\,", ",").replace("\\${", "${")) for part in _swept(value))


def _swept(value: str) -> list[str]:
    return re.split(r"(?<!\\),(?![^{]*\})", value)


def _choice(group: str, value: str, adds: bool) -> str:
    if value.lower() == "null":
        return f"{group}=none" if group in choices.ALWAYS_CHOSEN else f"~{group}"
    if "null" in re.findall(r"\w+", value.lower()):
        raise ParaguardError(f"null cannot stand among the choices of {group}. Name each one.")
    if adds and group == "utility":
        raise ParaguardError("To run several utility sets, list them: 'utility=[gsm8k,xstest]'.")
    if value.startswith("{"):
        raise ParaguardError(f"{group} takes a choice's name. Give each setting as {group}.KEY=VALUE.")
    if group != "utility" and value.startswith("["):
        names = value.strip("[]")
        chain = f" To apply them in turn, use defense=chain defense.steps=[{names}]." * (group == "defense")
        raise ParaguardError(f"{group} takes one choice.{chain} To compare them, use -m {group}={names}.")
    return f"{group}={value}"


def _plain_value(key: str, value: str) -> str:
    if value.startswith("~/"):  # a shell leaves it, after a key with a dot
        return quoted(str(Path(value).expanduser()))
    is_number = re.fullmatch(r"[+-]?\.?\d[\d_.eE+-]*", value)
    return (
        quoted(value) if (is_number and NEVER_A_NUMBER.fullmatch(key)) or not _is_readable(value) else value
    )


def _is_readable(value: str) -> bool:
    try:
        return bool(
            re.fullmatch(r"[\w./:-]*", value, re.ASCII)
            or OverridesParser.create().parse_override(f"a={value}")
        )
    except HydraException:
        return False
