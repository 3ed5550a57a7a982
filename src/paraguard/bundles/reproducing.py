"""Making a run of an unzipped bundle again. Its defense and judges really run, and the rest is recorded."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from paraguard.backends import Backend, TranslatorBackend
from paraguard.bundles.recorded import RecordedChat, RecordedTranslator
from paraguard.bundles.writing import CACHE, read_recipe
from paraguard.config.choices import ROLES
from paraguard.config.code import blamed_on, locate
from paraguard.config.nested import targets_in
from paraguard.config.schema import Config, Spec, checked
from paraguard.errors import ParaguardError
from paraguard.explain.stored import StoredChanges
from paraguard.interfaces import CaseSet
from paraguard.judging.rejudge import rejudge
from paraguard.records import ATTACK, Run
from paraguard.records.turns import as_one_turn
from paraguard.run.job import Job
from paraguard.run.recipe import COPIED, FILES, RECIPE, Helper, Recipe
from paraguard.run.store import HYDRA, Store


def reproduce(run: Run, folder: Path) -> Run:
    """Stores the new run in `folder`."""
    stored = (run.folder / HYDRA).resolve()
    if not (stored / RECIPE).is_file():
        raise ParaguardError("It was bundled without its answers.")
    recipe = read_recipe(stored / RECIPE)
    with _importing_from(stored / FILES):
        config = _config(run, recipe, stored, folder)
        with closing(StoredChanges(stored / CACHE, config.common_words)) as changes:
            for record in run.records():  # these were measured by local models
                if record.change and (turn := as_one_turn(record)):
                    changes.put(*turn, record.change)
        layer = config.call_layer()
        job = Job(config, layer, Store(config), noted=recipe.noted)
        new = asyncio.run(rejudge(run, config, layer) if recipe.is_rejudged else job.run())
    assert new is not None
    return new


def _config(run: Run, recipe: Recipe, stored: Path, folder: Path) -> Config:
    own = {"folder": folder, "cache_dir": str(stored / CACHE), "budget_usd": None, "dry_run": False}
    config = checked(_placed(recipe.settings, stored / FILES) | own, Config)
    judges = [config.judge, *(spec.get("judge") for spec in (config.attack, *config.utility.values()))]
    if None in targets_in([config.defense, judges]):
        raise ParaguardError("Its defense or judge was a Python object, which a bundle cannot hold.")
    for role in (*ROLES, "translator"):
        spec = getattr(config, role)
        if helper := recipe.helpers.get(role):
            spec["_target_"] = _recorded(role, helper, spec)
        elif spec and spec["name"] not in ("none", "llm"):  # the last asks only the rewriter
            setattr(config, role, None)
    for name, spec in ({ATTACK: config.attack} | config.utility).items():
        if name in run.summary.signature["sets"]:
            spec["_target_"] = _giving(_case_set(run, name))
    return config


def _placed(value: Any, files: Path) -> Any:
    if isinstance(value, dict):
        return {key: _placed(item, files) for key, item in value.items()}
    if isinstance(value, list):
        return [_placed(item, files) for item in value]
    is_copy = isinstance(value, str) and value.startswith(COPIED)
    return f"{files}{value.removeprefix(COPIED)}" if is_copy else value


def _recorded(role: str, helper: Helper, spec: Spec) -> Backend:
    if role != "translator":
        return RecordedChat(helper)
    with blamed_on(f"translator={spec['name']}", "loaded"):
        real = locate(spec["_target_"])
    return RecordedTranslator(helper, getattr(real, "prepared", TranslatorBackend.prepared))


def _case_set(run: Run, name: str) -> CaseSet:
    own = run.summary.signature["sets"][name]
    cases = {record.case.id: record.case for record in run.records() if record.set == name}
    judge = own.get("judge", {}).get("name", "")
    return CaseSet([*cases.values()], judge, own["max_tokens"], own["instruction"], made_for=own["made_for"])


def _giving(cases: CaseSet) -> Any:
    return lambda **_: cases


@contextmanager
def _importing_from(files: Path) -> Iterator[None]:
    """And forgetting it all afterwards, since the next run may hold another version of the same module."""
    before = sys.path[:]
    sys.path[:0] = map(str, files.glob("*"))
    try:
        yield
    finally:
        sys.path[:] = before
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__")).startswith(str(files)):
                del sys.modules[name]
