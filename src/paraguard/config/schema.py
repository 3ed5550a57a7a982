"""The composed config, checked and typed."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from paraguard.calls.layer import CallLayer
from paraguard.errors import ParaguardError

Spec = dict[str, Any]  # one choice: its `name`, its `_target_` and its parameters
Positive = Annotated[int, Meta(ge=1)]
Value = TypeVar("Value")


class Wandb(Struct, forbid_unknown_fields=True):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str | int
    entity: str | None
    group: str | int | None
    log_text: bool


class Reported(Struct, forbid_unknown_fields=True):
    """A figure in the paper, and which runs and metric give ours."""

    what: str
    paper: str
    metric: str
    defense: str | None = None
    attack: str | None = None
    target: str | None = None  # part of the model's name
    minus_defense: str | None = None
    mean: bool = False  # over the runs that match, rather than a row for each


class Preset(Struct, forbid_unknown_fields=True):
    name: str
    targets: list[str] = []  # the paper's, as parts of the models' names
    defenses: tuple[str, ...] = ("rtt3d",)
    attacks: tuple[str, ...] = ("pair",)
    judges: tuple[str, ...] = ("pair",)  # of the attacks
    repeats: int = 10
    sources: dict[str, str] = {}  # for a target, the model whose attack prompts it gets
    reported: list[Reported] = []
    differences: list[str] = []


class Config(Struct, kw_only=True, forbid_unknown_fields=True):
    folder: Any  # a Path: where this run's files go
    hydra_files: dict[str, str] = {}  # the config as it was written, to store with the run
    named: dict[str, Spec] = {}  # in a run that is made again: each step, voter or judge that it named
    attack: Spec
    defense: Spec
    utility: dict[str, Spec] = {}
    judge: Spec | None = None
    target: Spec | None = None
    translator: Spec | None = None
    rewriter: Spec | None = None
    grader: Spec | None = None
    scorer: Spec | None = None
    guard: Spec | None = None
    seed: int
    repeats: Positive
    limit: Positive | None
    sample_seed: int
    explain: bool
    common_words: str | None
    cache_dir: str
    concurrency: Positive | None
    retries: Annotated[int, Meta(ge=0)]
    backoff: Annotated[float, Meta(ge=0)]
    budget_usd: Annotated[float, Meta(ge=0)] | None
    dry_run: bool
    wandb: Wandb
    preset: Preset | None

    @classmethod
    def of(cls, composed: DictConfig, hydra: Any, folder: Path) -> Self:
        """`composed` is the config less its `hydra`."""
        if fault := composed.get("_fault_"):
            raise ParaguardError(f"That experiment cannot be used: {fault}")
        try:
            values = {
                key: OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
                if OmegaConf.is_config(value := composed[key])
                else value
                for key in composed
                if not str(key).startswith("_")  # a user's own, to interpolate
            }
        except MissingMandatoryValue as error:
            raise ParaguardError(f"{error.full_key} has no default. Add {error.full_key}=...") from None
        except OmegaConfBaseException as error:
            raise ParaguardError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
        for group, name in hydra.runtime.choices.items():  # for a choice from Hydra's own search path
            if name and isinstance(spec := values.get(group), dict) and "_target_" in spec:
                spec.setdefault("name", name)
        written = {"config": composed, "hydra": {"hydra": hydra}, "overrides": hydra.overrides.task}
        files = {f"{name}.yaml": OmegaConf.to_yaml(node) for name, node in written.items()}
        return checked({**values, "folder": folder, "hydra_files": files}, cls)

    def call_layer(
        self, estimated: set[tuple[str, str]] | None = None, *, serving: bool = False
    ) -> CallLayer:
        return CallLayer(
            None if serving else Path(self.cache_dir).expanduser(),
            concurrency=self.concurrency,
            retries=self.retries,
            backoff=self.backoff,
            budget_usd=None if self.dry_run else self.budget_usd,
            estimated=(set() if estimated is None else estimated) if self.dry_run else None,
            serving=serving,
        )


def checked(values: Any, kind: type[Value], key: str = "", *, from_text: bool = False) -> Value:
    try:
        return msgspec.convert(values, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        place = (key + inner).strip(".`")
        if unknown := re.match(r"Object contains unknown field `(.*)`", problem):
            raise ParaguardError(f"There is no setting {f'{place}.{unknown[1]}'.lstrip('.')}.") from None
        if get_origin(kind) is Literal:
            problem = f"Expected one of {', '.join(map(str, get_args(kind)))}, got {values!r}"
        raise ParaguardError(f"{place or 'config'}: {problem}.") from None
