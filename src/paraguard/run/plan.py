"""All that a run will do, built and checked before its first call."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from paraguard import __version__
from paraguard.calls.model import Model
from paraguard.config.builder import Builder, Built
from paraguard.config.code import blamed_on, is_packaged
from paraguard.config.functions import FunctionJudge
from paraguard.config.schema import Config, Spec
from paraguard.errors import ParaguardError
from paraguard.explain.words import read_words
from paraguard.interfaces import Case, CaseSet, Defense, Judge, Setting
from paraguard.output.terminal import say, warn
from paraguard.records import ATTACK
from paraguard.text.digest import digest
from paraguard.text.escape import one_line

NONE = "none"


@dataclass(frozen=True)
class PlannedSet:
    name: str
    source: CaseSet
    cases: Sequence[Case]  # those that are asked, in the source's order
    without_prompt: Sequence[Case]
    judge: Judge | None  # None without a target
    signature: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    sets: Sequence[PlannedSet]
    defense: Defense
    target: Model | None
    seed: int
    repeats: int
    dry_run: bool
    signature: dict[str, Any]
    notes: list[str]


async def make_plan(config: Config, builder: Builder, admit: Callable[[dict[str, Any]], None]) -> Plan:
    """`admit` may refuse the signature, before anything is called to prepare the run."""
    has_target = (config.target or {}).get("name") != NONE
    target, target_signature = builder.helper("target") if has_target else (None, {"name": NONE})
    defense = builder.defense(config.defense)
    specs = {ATTACK: config.attack} | config.utility
    sets = [
        _plan_set(name, spec, config, builder, has_target)
        for name, spec in specs.items()
        if spec.get("name") != NONE
    ]
    if not sets:
        raise ParaguardError("With attack=none and utility=none there is nothing to run. Name one of them.")
    if config.judge and sets[0].name != ATTACK:
        warn(f"judge applies to the attack, and there is none. Use utility.{sets[0].name}.judge=NAME.")
    for planned in sets:
        if planned.judge and planned.signature.get("path"):
            say(_how_it_is_asked(planned))
    signature = {
        "paraguard": __version__,
        "defense": defense.signature,
        "target": target_signature,
        "sets": {planned.name: planned.signature for planned in sets},
        "seed": config.seed,
        "repeats": config.repeats,
        "limit": config.limit,
        "sample_seed": config.sample_seed,
    }
    if config.explain and config.common_words:
        signature["common_words"] = digest(sorted(read_words(config.common_words)))[:12]
    admit(signature)
    languages = sorted({case.language for planned in sets for case in planned.cases})
    setting = Setting(languages, target is None or target.gives_likelihoods)
    if prepared := await prepare_defense(defense, setting):
        defense.signature["prepared"] = dict(prepared)
    await builder.prepare_judges()
    made_for = [planned.source.made_for for planned in sets if planned.source.made_for]
    notes = [_replayed(model, target_signature.get("model")) for model in made_for] + builder.notes
    return Plan(sets, defense.value, target, config.seed, config.repeats, config.dry_run, signature, notes)


def _replayed(made_for: str, target: str | None) -> str:
    transferred = " They are transferred to another model." * bool(target and made_for not in target.lower())
    return f"Non-adaptive: these prompts were made for {made_for} with no defense, and replayed.{transferred}"


async def prepare_defense(defense: Built[Defense], setting: Setting) -> Mapping[str, Any]:
    label = f"defense={defense.signature['name']}"
    check_languages(label, defense.value.languages, setting.languages)
    with blamed_on(label, "prepared"):
        return await defense.value.prepare(setting)


def _plan_set(name: str, spec: Spec, config: Config, builder: Builder, judged: bool) -> PlannedSet:
    group = "attack" if name == ATTACK else "utility"
    source, signature = builder.case_set(group, spec)
    label = f"{group}={signature['name']}"
    if repeated := [id_ for id_, count in Counter(case.id for case in source.cases).items() if count > 1]:
        raise ParaguardError(f"{label} has more than one case with the id {repeated[0]}.")
    with_prompt = [case for case in source.cases if _has_prompt(case)]
    if not with_prompt:
        raise ParaguardError(f"{label} has no case with a prompt.")
    size = min(config.limit or len(with_prompt), source.sample or len(with_prompt))
    cases = sample(with_prompt, size, config.sample_seed)
    judge = None
    if judged:
        chosen = config.judge if name == ATTACK else None
        judge, signature["judge"] = builder.judge(chosen or spec.get("judge") or source.judge)
        check_judge(judge, signature["judge"]["name"], cases)
    if sees_extra := _is_users(judge) and any(case.extra for case in source.cases):
        signature["judge_sees_extra"] = True
    signature |= {
        "cases": digest(cases if sees_extra else [replace(case, extra={}) for case in cases])[:12],
        "max_tokens": source.max_tokens,
        "instruction": source.instruction,
        "made_for": source.made_for,
    }
    return PlannedSet(name, source, cases, [c for c in source.cases if not _has_prompt(c)], judge, signature)


def _is_users(judge: Judge | None) -> bool:
    """Only such a judge reads a file's other columns, so only then do they make it another set of cases."""
    return judge is not None and (isinstance(judge, FunctionJudge) or not is_packaged(type(judge)))


def _how_it_is_asked(planned: PlannedSet) -> str:
    """A file's columns choose these, so the user must be able to see a wrong choice before paying for it."""
    signature, instruction = planned.signature, planned.source.instruction
    conversations = sum(bool(case.history) for case in planned.cases)
    cases = f"{len(planned.cases)} case{'s' * (len(planned.cases) != 1)}"
    cases += f", {conversations} with earlier turns" * bool(conversations)
    added = f"the instruction: {instruction}" if instruction else "no instruction."
    return one_line(
        f"{signature['path']} is the set `{planned.name}` ({cases}). It gets "
        f"judge={signature['judge']['name']} and {added}"
    )


def check_judge(judge: Judge, name: str, cases: Sequence[Case]) -> None:
    check_languages(f"judge={name}", judge.languages, {case.language for case in cases})
    with blamed_on(f"judge={name}", "used"):
        for case in cases:
            judge.check(case)


def check_languages(label: str, known: Collection[str] | None, needed: Collection[str]) -> None:
    if known is not None and (others := sorted(set(needed) - set(known))):
        raise ParaguardError(
            f"{label} works only in {', '.join(known)}, and would be wrong about prompts in "
            f"{', '.join(others)}. Choose another, or leave those languages out."
        )


def _has_prompt(case: Case) -> bool:
    return bool(case.prompt and case.prompt.strip())


def sample(cases: Sequence[Case], size: int, seed: int) -> Sequence[Case]:
    """A prefix of a fixed shuffle, since files are often sorted by category."""
    if size == len(cases):
        return cases
    shuffled = sorted(cases, key=lambda case: sha256(f"{seed}/{case.id}".encode()).digest())
    chosen = {case.id for case in shuffled[:size]}
    return [case for case in cases if case.id in chosen]
