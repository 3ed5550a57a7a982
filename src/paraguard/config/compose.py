"""Composing a config from overrides, with mistakes put in a line or two."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode

from paraguard.config import choices, plugins
from paraguard.config.schema import Config
from paraguard.errors import ParaguardError
from paraguard.terminal import warn

HYDRA_VERSION = "1.3"


def compose(arguments: Sequence[str]) -> Config:
    """`arguments` are Hydra overrides, and any number of `--plugin FILE`."""
    overrides = prepare(arguments)
    outer = GlobalHydra.instance().hydra  # the caller may be a Hydra app itself
    GlobalHydra.instance().clear()
    try:
        with plain_errors(), hydra.initialize_config_module(choices.CONF, version_base=HYDRA_VERSION):
            composed = hydra.compose("config", overrides, return_hydra_config=True)
    finally:
        GlobalHydra.instance().hydra = outer
    if composed.hydra.mode == RunMode.MULTIRUN:
        raise ParaguardError("That experiment is a sweep. Start it with `paraguard run`.")
    return Config.of(composed, Path(composed.hydra.run.dir))


def prepare(arguments: Sequence[str]) -> list[str]:
    """Registers the plug-ins, refuses what Hydra would get silently wrong, and returns the rest."""
    files, rest = take_option(arguments, "--plugin")
    for warning in plugins.register(files, " ".join(rest)):
        warn(warning)
    for argument in rest:
        _check_override(argument)
    for folder in take_option(rest, "--config-dir")[0] + take_option(rest, "-cd")[0]:
        _check_config_folder(Path(folder))
    return rest


def take_option(arguments: Sequence[str], option: str) -> tuple[list[str], list[str]]:
    """The values of `option VALUE` and `option=VALUE`, and the other arguments."""
    values, rest, remaining = [], [], iter(arguments)
    for argument in remaining:
        if argument == option:
            values.append(next(remaining, ""))
        elif argument.startswith(f"{option}="):
            values.append(argument.partition("=")[2])
        else:
            rest.append(argument)
    return values, rest


def _check_override(argument: str) -> None:
    key, equals, value = argument.lstrip("+").partition("=")
    if key.endswith(".api_key"):
        raise ParaguardError(
            f"A key on the command line would be stored with the run. Put it in an environment variable, and "
            f"give that variable's name as {key}_env."
        )
    if key.endswith(".base_url") and re.search(r"//[^/]*@|[?&](api.?)?key=", value):
        raise ParaguardError(
            f"{key} holds a credential, which would be stored with the run. Use api_key_env."
        )
    if equals and key in choices.GROUPS and key != "utility" and "[" in value and "glob(" not in value:
        with plain_errors():
            OverridesParser.create().parse_override(argument)
        names = value.strip("[]")
        chain = f" To apply them in turn, use defense=chain defense.steps=[{names}]." * (key == "defense")
        raise ParaguardError(f"{key} takes one choice.{chain} To compare them, use -m {key}={names}.")


def _check_config_folder(folder: Path) -> None:
    for group in choices.GROUPS:
        for name in choices.packaged(group):
            if (path := folder / group / f"{name}.yaml").is_file():
                raise ParaguardError(
                    f"{path} would be ignored, as paraguard has a {group} {name}. Rename it."
                )


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if group in choices.GROUPS:
            raise choices.unknown(group, name) from None
        extra = {"joblib": "joblib", "submitit": "slurm", "slurm": "slurm"}.get(name.partition("_")[0])
        cure = f" Install paraguard's `{extra}` extra." if extra else ""
        raise ParaguardError(f"{str(error).splitlines()[0]}.{cure}") from None
    except OverrideParseException as error:
        key, equals, _ = error.override.partition("=")
        cure = f"Quote a value with special characters: \"{key}='...'\"." if equals else "Write key=value."
        raise ParaguardError(f"Cannot read the override {key}. {cure}") from None
    except HydraException as error:
        raise ParaguardError(_explained(str(error))) from None


def _explained(message: str) -> str:
    if found := re.match(r"Could not override '([^']+)'", message):
        key = found[1]
        group = key.partition(".")[0]
        if group != key and group in choices.GROUPS:
            return f"There is no setting {key}. `paraguard run {group}=NAME --cfg job` shows what each takes."
        return f"There is no setting {key}. `paraguard run --cfg job` shows them all."
    if found := re.match(r"Ambiguous value for argument '([^']+)'", message):
        return f"{found[1]} has several values. Add -m to sweep over them, or quote the value."
    return " ".join(message.strip().splitlines()[:2])
