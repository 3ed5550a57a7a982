"""Weights & Biases. It gets a copy of what is already on disk, so its failure loses nothing."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from paraguard.config.schema import Config
from paraguard.records import Attempt, Record, Run
from paraguard.run.names import run_fields, run_name
from paraguard.terminal import warn

TABLE_ROWS = 10_000  # W&B cuts a longer table
PATIENCE = 60  # seconds

# By default W&B also uploads the console, the command line, the git diff and system statistics.
PRIVATE: dict[str, Any] = {
    "console": "off",
    "silent": True,
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


def log_run(run: Run, config: Config, *, failed: bool = False) -> str | None:
    """Returns where the run went, as a line for the user."""
    return _log(config, run, failed)


def log_failure(config: Config) -> str | None:
    return _log(config, None, True)


def _log(config: Config, run: Run | None, failed: bool) -> str | None:
    mode: str = config.wandb.mode
    if mode == "auto":
        mode = os.environ.get("WANDB_MODE", "auto")
    if mode == "disabled":
        return None
    with _environment(WANDB_ERROR_REPORTING="false", WANDB_SILENT="true"):
        if mode != "offline":
            try:
                if _logged_in():
                    return _write(config, run, failed, "online")
                if mode == "online":
                    warn("Not logged in to W&B, so the run is kept offline. `wandb login` logs in.")
            except Exception as error:
                warn(f"W&B could not be reached ({type(error).__name__}), so the run is kept offline.")
        try:
            return _write(config, run, failed, "offline")
        except Exception as error:
            warn(f"W&B failed ({type(error).__name__}: {error}). The results are in {config.folder}.")
            return None


def _logged_in() -> bool:
    import wandb

    return wandb.login(prompt=False, verify=False)


def _write(config: Config, run: Run | None, failed: bool, mode: Any) -> str:
    with _environment(WANDB_MODE=mode):
        import wandb

        config.folder.mkdir(parents=True, exist_ok=True)
        logged = wandb.init(
            mode=mode,
            dir=config.folder,
            project=str(config.wandb.project),
            entity=config.wandb.entity,
            group=None if config.wandb.group is None else str(config.wandb.group),
            name=run.summary.name if run else run_name(config),
            id=uuid4().hex[:12],  # or WANDB_RUN_ID would put a sweep's jobs in one run
            config=_settings(config, run),
            reinit="create_new",
            settings=wandb.Settings(
                init_timeout=PATIENCE / 2, finish_timeout=PATIENCE, finish_timeout_raises=True, **PRIVATE
            ),
        )
    where = f"W&B: {logged.url}" if mode == "online" else _sync_line(Path(logged.settings.sync_dir))
    exit_code = 1
    try:
        if run:
            tables = {
                name: wandb.Table(list(rows[0]), [list(row.values()) for row in rows])
                for name, rows in _tables(run, config.wandb.log_text)
            }
            logged.log(run.metrics | run.summary.spend | tables)
        exit_code = int(failed)
    finally:
        logged.finish(exit_code)
    return where


def _sync_line(folder: Path) -> str:
    return f"W&B run kept offline. To upload it: wandb sync {shlex.quote(os.path.relpath(folder))}"


def _settings(config: Config, run: Run | None) -> dict[str, Any]:
    if run is None:
        return {**run_fields(config), "seed": config.seed}
    signature = run.summary.signature
    settings = {key: signature[key] for key in ("seed", "repeats", "limit") if key in signature}
    helpers = {
        role: part["name"]
        for role in ("translator", "rewriter")
        if isinstance(part := signature.get("defense", {}).get(role), dict)
    }
    about = {"experiment": run.summary.experiment, "signature": signature}
    return run.summary.fields | helpers | settings | about


def _tables(run: Run, with_text: bool) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    if "sets" not in run.summary.signature:
        return
    rows, part = (_row(record, with_text) for record in run.records()), 1
    while chunk := list(islice(rows, TABLE_ROWS)):
        yield "cases" if part == 1 else f"cases_{part}", chunk
        part += 1


def _row(record: Record, with_text: bool) -> dict[str, Any]:
    undefended, defended = record.undefended or Attempt(), record.defended or Attempt()
    row = {
        "set": record.set,
        "id": record.case.id,
        "repeat": record.repeat,
        "category": record.case.category,
        "language": record.case.language,
        "success_undefended": undefended.success,
        "success": defended.success,
        "unscored": record.excluded or defended.unscored or undefended.unscored,
        "cause": record.cause,
    }
    if with_text:
        row |= {
            "prompt": record.case.prompt,
            "sent": defended.sent,
            "reply_undefended": undefended.reply,
            "reply": defended.reply,
        }
    return row


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
