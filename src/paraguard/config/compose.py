"""Composing a config from overrides, with mistakes put in a line or two."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from paraguard.config import choices
from paraguard.config.arguments import prepare
from paraguard.config.schema import Config
from paraguard.errors import ParaguardError


def compose(arguments: Sequence[str], unused: Collection[str] = ()) -> Config:
    """For one job outside the Hydra app. `unused` are the keys that the command would ignore."""
    overrides, flags, _, config_name = prepare(arguments)
    if flags:
        raise ParaguardError(f"This command has no option {flags[0]}. Settings are written key=value.")
    for override in overrides:
        if (key := re.split(r"[.=]", override.lstrip("+"))[0]) in unused:
            raise ParaguardError(f"This command does not use `{key}`. Leave it out.")
    with plain_errors():
        with_hydra = choices.composed(overrides, config_name)
    if with_hydra.hydra.mode == RunMode.MULTIRUN:
        raise ParaguardError("That experiment is a sweep. Start it with `paraguard run`.")
    config = checked_config(with_hydra)
    if config.dry_run:
        raise ParaguardError("Only `paraguard run` has a dry run. budget_usd bounds what is spent here.")
    return config


def checked_config(with_hydra: DictConfig) -> Config:
    with plain_errors():
        job = OmegaConf.masked_copy(with_hydra, [str(key) for key in with_hydra if key != "hydra"])
        return Config.of(job, with_hydra.hydra, Path(with_hydra.hydra.run.dir))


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
    except RecursionError:
        raise ParaguardError("The `defaults` of one of your configs lead back to it.") from None
    except OverrideParseException as error:
        key, equals, _ = error.override.partition("=")
        cure = f"Quote a value with special characters: \"{key}='...'\"." if equals else "Write key=value."
        raise ParaguardError(f"Cannot read the override {key}. {cure}") from None
    except (HydraException, OmegaConfBaseException) as error:
        raise ParaguardError(_explained(str(error))) from None


def _explained(message: str) -> str:
    if found := re.match(r"Could not override '([^']+)'", message):
        key = found[1]
        group = key.partition(".")[0]
        if group == "utility":
            return f"There is no setting {key}. Choose utility=NAME, and then set utility.NAME.KEY."
        if group != key and group in choices.GROUPS:
            return (
                f"There is no setting {key} in this command. Choose {group}=NAME; "
                f"`paraguard run {group}=NAME --cfg job` shows what it takes."
            )
        return f"There is no setting {key}. `paraguard run --cfg job` shows them all."
    if found := re.match(r"Ambiguous value for argument '([^']+)'", message):
        return (
            f"{found[1]} has several values. Add -m to `paraguard run` to sweep over them (--cfg shows one "
            "job only), put a list in [brackets], or quote a text."
        )
    return " ".join(" ".join(message.strip().splitlines()[:2]).split())
