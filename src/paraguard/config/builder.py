"""Turning choices into live objects, each with the signature that describes it."""

import inspect
from functools import partial
from hashlib import file_digest
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from paraguard.backends import Backend, ChatBackend, TranslatorBackend
from paraguard.calls.layer import CallLayer, Service
from paraguard.calls.ledger import FREE, Price
from paraguard.calls.model import Model, Sampling
from paraguard.calls.translator import Translator
from paraguard.config import choices, plugins
from paraguard.config.code import fingerprint, is_packaged, locate
from paraguard.config.schema import Config, Spec, checked
from paraguard.config.secrets import without_secrets
from paraguard.config.wiring import HELPERS, PER_PROMPT, names_a_judge
from paraguard.errors import ParaguardError
from paraguard.functions import FunctionDefense, FunctionJudge
from paraguard.interfaces import Case, CaseSet, Defense, Judge

Value = TypeVar("Value")
NOT_PARAMETERS = ("name", "note", "_target_", "_source_", "_about_", "_fault_")


class Built(NamedTuple, Generic[Value]):
    value: Value
    signature: dict[str, Any]


class Builder:
    def __init__(self, config: Config, layer: CallLayer) -> None:
        self.notes: list[str] = []  # what the choices that were used say of themselves
        self._config = config
        self._layer = layer
        self._helpers: dict[str, Built[Any]] = {}

    def defense(self, choice: Spec | str) -> Built[Defense]:
        made, signature = self._make("defense", choice, per_call=1)
        return Built(made if isinstance(made, Defense) else FunctionDefense(made), signature)

    def judge(self, choice: Spec | str | None) -> Built[Judge]:
        made, signature = self._make("judge", choice or self._named("judge", "This command"), per_call=2)
        return Built(made if isinstance(made, Judge) else FunctionJudge(made), signature)

    def case_set(self, group: str, spec: Spec) -> Built[CaseSet]:
        made, signature = self._make(group, _without(spec, "judge", "max_tokens"))
        if not isinstance(made, CaseSet):
            made = CaseSet([_as_case(item, number) for number, item in enumerate(made, 1)])
        if (limit := spec.get("max_tokens")) is not None:
            limit = checked({"max_tokens": limit}, Sampling, group).max_tokens
            made = msgspec.structs.replace(made, max_tokens=limit)
        if signature.get("path"):
            signature["path"] = Path(str(signature["path"])).name
        return Built(made, _without(signature, "code"))  # the cases are hashed themselves

    def helper(self, role: str, needed_by: str = "A run") -> Built[Any]:
        """The `Translator`, or the `Model` in a role."""
        if role not in self._helpers:
            spec = self._named(role, needed_by)
            self._helpers[role] = self._translator(spec) if role == "translator" else self._model(role, spec)
        return self._helpers[role]

    def _named(self, group: str, needed_by: str) -> Spec:
        spec: Spec | None = getattr(self._config, group)
        if spec is None:
            raise ParaguardError(
                f"{needed_by} needs a {group}, and none is chosen for you. "
                f"Add {group}=NAME, with one of: {', '.join(choices.names(group))}."
            )
        return spec

    def _model(self, role: str, spec: Spec) -> Built[Model]:
        settings = Sampling.__struct_fields__
        sampling = checked({key: spec[key] for key in settings if key in spec}, Sampling, role)
        service, price, signature = self._service(role, _without(spec, *settings), ChatBackend)
        own = without_secrets(msgspec.to_builtins(sampling))
        return Built(Model(service, role, price, **msgspec.structs.asdict(sampling)), signature | own)

    def _translator(self, spec: Spec) -> Built[Translator]:
        service, price, signature = self._service("translator", spec, TranslatorBackend)
        return Built(Translator(service, price, signature["name"]), signature)

    def _service(self, role: str, spec: Spec, kind: type[Backend]) -> tuple[Service, Price, dict[str, Any]]:
        backend, made = self._make(role, _without(spec, "price"))
        if not isinstance(backend, kind):
            raise ParaguardError(f"{role}={made['name']} must be a subclass of {kind.__name__}.")
        delegates = getattr(backend, "delegates", False)
        price = (
            FREE if backend.local or delegates else checked(spec.get("price") or {}, Price, f"{role}.price")
        )
        if self._layer.ledger.budget_usd is not None and not price.known:
            keys = ["characters"] if role == "translator" else ["input", "output"]
            raise ParaguardError(
                f"budget_usd cannot hold while the {role}'s price is unknown. Set "
                f"{' and '.join(f'{role}.price.{key}' for key in keys)}, in US dollars per million."
            )
        # Nothing vouches that a third party's identity covers its code and parameters.
        own = made if delegates or not is_packaged(type(backend)) else {}
        identity = {"backend": type(backend).__name__, **own, **backend.identity}
        signature = {**without_secrets(_without(identity, "backend")), "name": made["name"]}
        return self._layer.service(backend, identity), price, signature

    def _make(self, group: str, choice: Spec | str, per_call: int = 0) -> Built[Any]:
        """A class is instantiated. A function is called, or kept if it takes arguments `per_call`."""
        spec = _spec(group, choice)
        name = str(spec.get("name") or spec.get("_target_"))
        label = f"{group}={name}"
        code = _located(label, spec)
        if spec.get("note") and spec["note"] not in self.notes:
            self.notes.append(spec["note"])
        given = _without(spec, *NOT_PARAMETERS)
        signature = {"name": name, **without_secrets(given), "code": fingerprint(code)}
        if not callable(code) or isinstance(code, Defense | Judge):
            return Built(code, signature)
        accepted = inspect.signature(code).parameters
        arguments = dict(given)
        for key, parameter in accepted.items():
            value = given.get(key, parameter.default)
            if built := self._supply(key, None if value is parameter.empty else value, label):
                arguments[key], signature[key] = built
        is_kept = per_call and not inspect.isclass(code)
        try:
            later = {key: None for key in list(accepted)[per_call:] if key in PER_PROMPT} if is_kept else {}
            inspect.signature(code).bind(*[None] * (per_call if is_kept else 0), **later, **arguments)
        except TypeError as error:
            raise ParaguardError(f"{label} cannot be built: {error}.") from None
        return Built(partial(code, **arguments) if is_kept else code(**arguments), signature)

    def _supply(self, key: str, value: Any, needed_by: str) -> tuple[Any, Any] | None:
        """The live value of a parameter that is filled by name, and what stands for it in the signature."""
        if key in HELPERS:
            return self.helper(key, needed_by)
        if value is None:
            return None
        if names_a_judge(key):
            return self.judge(value)
        if key == "steps" and isinstance(value, list | tuple):
            steps = [self.defense(step) for step in value]
            return [step.value for step in steps], [step.signature for step in steps]
        if key.endswith("_file") and (path := Path(str(value)).expanduser()).is_file():
            with path.open("rb") as file:
                return value, f"sha256:{file_digest(file, 'sha256').hexdigest()[:12]}"
        return None


def _spec(group: str, choice: Spec | str) -> Spec:
    """A choice may be a name, or a name with some parameters changed."""
    spec = choice if isinstance(choice, dict) else {"name": str(choice)}
    if isinstance(spec.get("_target_", ""), str):
        plugins.check_usable(group, spec.get("name", ""))
    if "_target_" in spec:
        return spec
    if group in choices.ROLES:
        raise ParaguardError(f"{group}={spec.get('name')} names no model. `paraguard list` shows them.")
    return choices.load(group, str(spec.get("name"))) | spec


def _located(label: str, spec: Spec) -> Any:
    try:
        return locate(spec["_target_"])
    except (Exception, SystemExit) as error:
        raise ParaguardError(f"{label} cannot be loaded: {type(error).__name__}: {error}") from None


def _as_case(item: Case | str | Spec, number: int) -> Case:
    if isinstance(item, Case):
        return item
    fields = {"prompt": item} if isinstance(item, str) else item
    return checked({"id": str(number), **fields}, Case, f"Case {number}")


def _without(mapping: Spec, *keys: str) -> Spec:
    return {key: value for key, value in mapping.items() if key not in keys}
