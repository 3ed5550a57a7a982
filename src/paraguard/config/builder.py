"""Turning choices into live objects, each with the signature that describes it."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import file_digest
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

import msgspec
from omegaconf import MISSING

from paraguard.backends import Backend, ChatBackend, TranslatorBackend
from paraguard.calls.layer import CallLayer
from paraguard.calls.ledger import FREE, Price
from paraguard.calls.model import Model, Sampling
from paraguard.calls.service import Service
from paraguard.calls.translator import Translator
from paraguard.config import choices, nested
from paraguard.config.code import blamed_on, is_packaged, is_users_code, locate
from paraguard.config.fingerprint import fingerprint, version
from paraguard.config.functions import FunctionDefense, FunctionJudge, FunctionModel
from paraguard.config.schema import Config, Spec, checked
from paraguard.config.secrets import without_secrets
from paraguard.config.wiring import (
    HELPERS,
    PER_CALL,
    UNCHANGED,
    fitted,
    is_called_per_case,
    names_a_judge,
    settings_of,
)
from paraguard.data.case_list import as_case_set
from paraguard.errors import ParaguardError
from paraguard.interfaces import CaseSet, Defense, Judge, Rewrite

Value = TypeVar("Value")
NOT_PARAMETERS = ("name", "note", *nested.HYDRA_KEYS, "_source_", "_about_", "_fault_")


class Built(NamedTuple, Generic[Value]):
    value: Value
    signature: dict[str, Any]


class Builder:
    def __init__(self, config: Config, layer: CallLayer) -> None:
        self.notes: list[str] = []  # what the choices that were used say of themselves
        self.named = dict(config.named)  # the choices that were looked up, by `group/name`
        self.services: dict[str, Service] = {}  # by role
        self._config = config
        self._layer = layer
        self._helpers: dict[str, Built[Any]] = {}
        self._unprepared: list[Built[Judge]] = []

    async def prepare_judges(self) -> None:
        """Every judge that was built, a defense's too. This may call a grader, so it comes last."""
        while self._unprepared:
            judge, signature = self._unprepared.pop(0)
            with blamed_on(f"judge={signature['name']}", "prepared"):
                await judge.prepare()

    def note_served(self) -> list[str]:
        """After the calls: puts which model answered into each one's signature, and returns notes on that."""
        models = [built for built in self._helpers.values() if isinstance(built.value, Model)]
        for model, signature in models:
            signature["served"] = model.served
        return [note for model, _ in models for note in model.notes]

    def defense(self, choice: Spec | str) -> Built[Defense]:
        made, signature = self._make("defense", choice)
        if not isinstance(made, Defense):
            made = FunctionDefense(_as_function(made, "defense", signature))
        return Built(made, signature)

    def judge(self, choice: Spec | str | None) -> Built[Judge]:
        made, signature = self._make("judge", choice or self._named("judge", "This command"))
        if not isinstance(made, Judge):
            made = FunctionJudge(_as_function(made, "judge", signature))
        self._unprepared.append(Built(made, signature))
        return Built(made, signature)

    def case_set(self, group: str, spec: Spec) -> Built[CaseSet]:
        made, signature = self._make(group, _without(spec, "judge", "max_tokens"))
        with blamed_on(label := f"{group}={signature['name']}", "built"):
            made = as_case_set(made, label)
        if (limit := spec.get("max_tokens")) is not None:
            limit = checked({"max_tokens": limit}, Sampling, group).max_tokens
            made = msgspec.structs.replace(made, max_tokens=limit)
        if signature.get("path"):
            signature["path"] = Path(str(signature["path"])).name
        return Built(made, _without(signature, "code"))  # the cases are hashed themselves

    def helper(self, role: str, needed_by: str = "This command") -> Built[Any]:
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
        own = without_secrets(sampling.signature())
        return Built(Model(service, role, price, **msgspec.structs.asdict(sampling)), signature | own)

    def _translator(self, spec: Spec) -> Built[Translator]:
        service, price, signature = self._service("translator", spec, TranslatorBackend)
        return Built(Translator(service, price, signature["name"]), signature)

    def _service(self, role: str, spec: Spec, kind: type[Backend]) -> tuple[Service, Price, dict[str, Any]]:
        backend, made = self._make(role, _without(spec, "price"))
        is_function = isinstance(backend, partial)
        backend = FunctionModel(backend) if is_function else backend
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
        own = made if delegates or is_function or not is_packaged(type(backend)) else {}
        exact = {"code": fingerprint(locate(self._spec(role, spec)["_target_"]))} if own else {}
        identity = {"backend": type(backend).__name__, **own, **exact, **backend.identity}
        signature = {
            **own,
            **without_secrets(_without(dict(backend.identity), "backend")),
            "name": made["name"],
        }
        self.services[role] = self._layer.service(backend, identity)
        return self.services[role], price, signature

    def _make(self, group: str, choice: Spec | str) -> Built[Any]:
        """A class is instantiated. A function is called, unless it is a defense or a judge itself."""
        spec = self._spec(group, choice)
        name = str(spec.get("name") or spec.get("_target_"))
        label = f"{group}={name}"
        with blamed_on(label, "loaded"):
            code = locate(spec["_target_"])
        if spec.get("note") and spec["note"] not in self.notes:
            self.notes.append(spec["note"])
        given = {k: v for k, v in _without(spec, *NOT_PARAMETERS).items() if v != UNCHANGED}
        signature = {"name": name, **without_secrets(given), "code": version(code)}
        if not callable(code) or isinstance(code, Defense | Judge):
            return Built(_with_async_methods(code, label), signature)
        kind = "model" if group in choices.ROLES else group
        settings = settings_of(code, kind)
        _check_settings(code, settings, given, label)
        supplied = {}
        for key, parameter in settings.items():
            if key in HELPERS and parameter.default is None and getattr(self._config, key) is None:
                continue
            value = given.get(key, parameter.default)
            if built := self._supply(key, None if value is parameter.empty else value, label):
                supplied[key], signature[key] = built
            if key in given and supplied.get(key, value) is value:
                (supplied if built else given)[key] = fitted(value, parameter, code, f"{group}.{key}")
        given = _without(given, *supplied)
        with blamed_on(label, "built"):
            arguments = {key: nested.argument(value, spec) for key, value in given.items()} | supplied
            inner = [c for c in map(locate, nested.targets_in(given)) if is_users_code(c)]
            made = partial(code, **arguments) if is_called_per_case(code, kind) else code(**arguments)
        if inner or (group in PER_CALL and not isinstance(made, partial)):
            signature["code"] = version([code, *inner] if inner else code, made)
        return Built(_with_async_methods(made, label), signature)

    def _supply(self, key: str, value: Any, needed_by: str) -> tuple[Any, Any] | None:
        """The live value of a parameter that is filled by name, and what stands for it in the signature."""
        if key in HELPERS:
            return self.helper(key, needed_by)
        if value is None:
            return None
        if names_a_judge(key) and isinstance(value, str | dict):
            return self.judge(value)
        if (
            key == "steps"
            and isinstance(value, list | tuple)
            and all(isinstance(s, str | dict) for s in value)
        ):
            steps = [self.defense(step) for step in value]
            return [step.value for step in steps], [step.signature for step in steps]
        if key.endswith("_file") and (path := Path(str(value)).expanduser()).is_file():
            with path.open("rb") as file:
                return value, f"sha256:{file_digest(file, 'sha256').hexdigest()[:12]}"
        return None

    def _spec(self, group: str, choice: Spec | str) -> Spec:
        """A choice may be a name, or a name with some parameters changed."""
        spec = choice if isinstance(choice, dict) else {"name": str(choice)}
        name = str(spec.get("name"))
        if not {"_target_", "_fault_"} & spec.keys():
            if group in choices.ROLES:
                raise ParaguardError(f"{group}={name} names no model. `paraguard list target` shows them.")
            if (key := f"{group}/{name}") not in self.named:
                self.named[key] = choices.load(group, name, resolve=True)
            spec = self.named[key] | spec
        if fault := spec.get("_fault_"):
            raise ParaguardError(f"{group}={name} cannot be used: {fault}")
        return spec


def _check_settings(code: Any, parameters: Mapping[str, inspect.Parameter], given: Spec, label: str) -> None:
    settings = {key: parameter for key, parameter in parameters.items() if key not in HELPERS}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(code).parameters.values())
    if not takes_any and (unknown := [key for key in given if key not in settings]):
        raise ParaguardError(
            f"{label} has no setting {unknown[0]}. It takes: {', '.join(settings) or 'none'}."
        )
    for key, parameter in settings.items():
        if parameter.default is parameter.empty and given.get(key, MISSING) == MISSING:
            raise ParaguardError(
                f"{label} has no value for `{key}`. Set it, or give that parameter a default."
            )


def _with_async_methods(made: Any, label: str) -> Any:
    for base in (Defense, Rewrite, Judge, ChatBackend, TranslatorBackend):
        for name, _ in (
            inspect.getmembers(base, inspect.iscoroutinefunction) if isinstance(made, base) else ()
        ):
            method = getattr(made, name)
            if not any(map(inspect.iscoroutinefunction, (method, inspect.unwrap(method)))):
                raise ParaguardError(f"{label} cannot be used: write `async def {name}`.")
    return made


def _as_function(made: Any, group: str, signature: Spec) -> Callable[..., Any]:
    first = PER_CALL[group]
    try:
        inspect.signature(made).bind_partial(*first)
    except TypeError:
        raise ParaguardError(
            f"{group}={signature['name']} must be a function of ({', '.join(first)}), or a subclass of "
            f"paraguard.{'Rewrite or Defense' if group == 'defense' else 'Judge'}."
        ) from None
    return cast(Callable[..., Any], made)


def _without(mapping: Spec, *keys: str) -> Spec:
    return {key: value for key, value in mapping.items() if key not in keys}
