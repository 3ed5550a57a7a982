"""`paraguard.evaluate`: one run, from Python."""

import asyncio
import json
import re
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from hydra.core.override_parser.types import Quote, QuotedString

from paraguard import tracking
from paraguard.config.choices import GROUPS
from paraguard.config.compose import compose
from paraguard.config.schema import Spec
from paraguard.errors import ParaguardError
from paraguard.interfaces import CaseSet
from paraguard.records import Run
from paraguard.run.job import run_job, shortfall
from paraguard.terminal import say, warn

Result = TypeVar("Result")


def evaluate(*overrides: str | Sequence[str], plugins: Sequence[str | Path] = (), **settings: Any) -> Run:
    """Runs one job, as `paraguard run` does, and returns its folder, metrics and records.

        evaluate("wandb.mode=disabled", attack="starter", utility="none", target="smollm2", defense=str.lower)

    `overrides` are Hydra's. A keyword is a choice's name, a value, or a dict of a group's settings whose
    `name` is the choice. `defense`, `judge` and `translator` also take an object; `attack`, a list of cases.
    """
    live = {key: _live(key, value) for key, value in settings.items() if _is_live(key, value)}
    arguments = [part for given in overrides for part in ([given] if isinstance(given, str) else given)]
    arguments += [f"--plugin={file}" for file in plugins]
    for key, value in settings.items():
        arguments += [] if key in live else _overrides(key, value)
    config = compose(arguments)
    if config.dry_run:
        raise ParaguardError("A dry run has no results to return. Use `paraguard run dry_run=true`.")
    for key, spec in live.items():
        setattr(config, key, spec)
    tracking.warm_up(config)
    run = _wait_for(run_job(config, config.call_layer()))
    assert run is not None
    if problem := shortfall(run):
        warn(problem)
    if where := tracking.log_run(run, config, failed=bool(problem)):
        say(where)
    return run


def _is_live(key: str, value: Any) -> bool:
    is_named = value is None or isinstance(value, str | Mapping)
    return key in ("attack", "defense", "judge", "translator") and not is_named


def _live(key: str, value: Any) -> Spec:
    if key == "attack" and isinstance(value, CaseSet | Sequence):
        return {"name": "custom", "_target_": lambda: value}
    if isinstance(value, Sequence):
        raise ParaguardError(f"{key} takes one choice. For defenses in turn, use defense=chain.")
    named = getattr(value, "func", value)
    return {"name": getattr(named, "__name__", type(named).__name__).strip("<>"), "_target_": value}


def _overrides(key: str, value: Any) -> list[str]:
    if not isinstance(value, Mapping):
        none = key in ("attack", "defense", "utility") and value is None
        return [f"{key}={'none' if none else _literal(value)}"]
    if key == "utility":  # its settings lie under each set's name
        return [f"utility=[{','.join(value)}]", *_settings(key, value)]
    if key in GROUPS and "name" in value:
        return [f"{key}={value['name']}", *_settings(key, {k: v for k, v in value.items() if k != "name"})]
    return _settings(key, value)


def _settings(key: str, values: Mapping[str, Any]) -> list[str]:
    return [override for name, value in values.items() for override in _overrides(f"{key}.{name}", value)]


def _literal(value: Any) -> str:
    """In Hydra's grammar, so that text stays text."""
    if isinstance(value, str | Path):
        text = re.sub(r"(\\*)\$\{", r"\1\1\\${", str(value))
        return QuotedString(text, Quote.single).with_quotes()
    if isinstance(value, Mapping):
        return f"{{{','.join(f'{name}:{_literal(item)}' for name, item in value.items())}}}"
    if isinstance(value, Sequence):
        return f"[{','.join(map(_literal, value))}]"
    return json.dumps(value)


def _wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """On a thread of its own, since a notebook's event loop is already running on this one."""
    stop: Future[None] = Future()

    async def until_stopped() -> Result:
        task = asyncio.ensure_future(work)
        asyncio.wrap_future(stop).add_done_callback(lambda _: task.cancel())
        return await task

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, until_stopped()).result()
        except KeyboardInterrupt:
            stop.set_result(None)
            raise
