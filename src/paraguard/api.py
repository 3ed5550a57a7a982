"""`paraguard.evaluate`: one run, from Python."""

import asyncio
import json
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from omegaconf import OmegaConf

from paraguard.config.arguments import quoted
from paraguard.config.choices import GROUPS, ROLES
from paraguard.config.compose import compose
from paraguard.config.schema import Config, Spec
from paraguard.errors import ParaguardError
from paraguard.output import tracking
from paraguard.output.terminal import say, warn
from paraguard.records import Run
from paraguard.run.job import Job
from paraguard.run.results import shortfall
from paraguard.run.store import Store

Result = TypeVar("Result")


def evaluate(
    *overrides: str | Sequence[str],
    plugins: str | Path | Sequence[str | Path] = (),
    config_dir: str | Path | None = None,
    **settings: Any,
) -> Run:
    """Runs one job, as `paraguard run` does, and returns its folder, metrics and records.

        evaluate("wandb.mode=disabled", attack="starter", utility="none", target="smollm2", defense=str.lower)

    Args:
        overrides: Hydra's, as on the command line.
        plugins: Files of plug-ins, as for `--plugin`.
        config_dir: A folder of your own configs, as for `--config-dir`.
        settings: Each is a choice's name, a value, or a dict of a group's settings whose `name` is the
            choice. A defense, judge, translator or model may be an object, and `attack` a list of cases.

    Raises:
        ParaguardError: Where the command would end with status 2.
    """
    live = {key: _live(key, value) for key, value in settings.items() if _is_live(key, value)}
    judges: dict[str, Spec] = {}
    if isinstance(sets := settings.get("utility"), Mapping):
        settings["utility"] = {name: _judge_set_aside(own, judges) for name, own in sets.items()}
    arguments = [part for given in overrides for part in _listed(given)]
    arguments += [f"--plugin={file}" for file in _listed(plugins)]
    arguments += [f"--config-dir={config_dir}"] if config_dir else []
    for key, value in settings.items():
        arguments += _overrides(key, None if key in live else value)
    config = compose(arguments)
    _add_objects(config, live, judges)
    tracking.warm_up(config)
    run = _wait_for(Job(config, config.call_layer(), Store(config, adds=True)).run())
    assert run is not None
    if problem := shortfall(run):
        warn(problem)
    for where in tracking.whereabouts(tracking.log_run(run, config, failed=bool(problem))):
        say(where)
    return run


def _listed(given: str | Path | Sequence[str | Path]) -> list[str]:
    return [str(given)] if isinstance(given, str | Path) else [str(item) for item in given]


def _add_objects(config: Config, live: Mapping[str, Spec], judges: Mapping[str, Spec]) -> None:
    for key, spec in live.items():
        setattr(config, key, (getattr(config, key) or {}) | spec)
    noted = {key: _noted(spec) for key, spec in live.items()}
    for name, own in config.utility.items():
        if judge := judges.get(str(own.get("judge"))):
            own["judge"] = judge
            noted.setdefault("utility", {})[name] = {"judge": _noted(judge)}
    written = OmegaConf.create(config.hydra_files["config.yaml"])
    config.hydra_files["config.yaml"] = OmegaConf.to_yaml(OmegaConf.merge(written, noted))


def _noted(spec: Spec) -> Spec:
    """For the config that is stored, which cannot hold an object."""
    return {"name": spec["name"], "_target_": "a Python object"}


def _judge_set_aside(own: Mapping[str, Any], judges: dict[str, Spec]) -> Mapping[str, Any]:
    """A utility set's settings, with its key in `judges` for an object: the set has no name yet."""
    if not _is_live("judge", own.get("judge")):
        return own
    key = f"object {len(judges)}"
    judges[key] = _live("judge", own["judge"])
    return {**own, "judge": key}


def _is_live(key: str, value: Any) -> bool:
    is_named = value is None or isinstance(value, str | Path | Mapping)
    return key in ("attack", "defense", "judge", "translator", *ROLES) and not is_named


def _live(key: str, value: Any) -> Spec:
    if key == "attack" and not callable(value):
        return {"name": "custom", "_target_": lambda: value}
    if isinstance(value, Sequence):
        raise ParaguardError(f"{key} takes one choice. For defenses in turn, use defense=chain.")
    named = getattr(value, "func", value)
    return {"name": getattr(named, "__name__", type(named).__name__).strip("<>"), "_target_": value}


def _overrides(key: str, value: Any) -> list[str]:
    if not isinstance(value, Mapping):
        return [f"{key}={_literal(value)}"]
    if key == "utility":  # its settings lie under each set's name
        return [f"utility=[{','.join(map(str, value))}]", *_settings(key, value)]
    if key in GROUPS and "name" in value:
        return [f"{key}={value['name']}", *_settings(key, {k: v for k, v in value.items() if k != "name"})]
    return _settings(key, value)


def _settings(key: str, values: Mapping[str, Any]) -> list[str]:
    return [override for name, value in values.items() for override in _overrides(f"{key}.{name}", value)]


def _literal(value: Any) -> str:
    """In Hydra's grammar, so that text stays text."""
    if isinstance(value, str | Path):
        return quoted(str(value))
    if isinstance(value, Mapping):
        return f"{{{','.join(f'{name}:{_literal(item)}' for name, item in value.items())}}}"
    if isinstance(value, Sequence):
        return f"[{','.join(map(_literal, value))}]"
    value = value.item() if hasattr(value, "item") else value  # numpy's numbers
    if not isinstance(value, int | float | None):
        raise ParaguardError(
            f"A setting cannot hold {type(value).__name__}. Only a defense, judge, translator, model or "
            "attack may be an object; to use one elsewhere, as in a chain, register it as a plug-in."
        )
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
