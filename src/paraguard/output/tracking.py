"""Weights & Biases. It gets a copy of what is already on disk, so its failure loses nothing.

It runs in a process of its own, which starts while the job waits for its answers and serves a whole sweep.
"""

import atexit
import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from paraguard.config.names import model_name
from paraguard.config.schema import Config, Wandb
from paraguard.config.wiring import HELPERS
from paraguard.output.sharing import summary_without_text
from paraguard.output.terminal import warn
from paraguard.output.wandb_writer import Order, Receipt
from paraguard.records import Metrics, Run, Summary
from paraguard.records.private import make_private


def warm_up(config: Config) -> None:
    with suppress(OSError):  # it is reported when the run is logged
        if (mode := _mode(config.wandb)) != "disabled":
            _writer(mode)


def log_run(run: Run, config: Config, *, failed: bool = False) -> Receipt | None:
    about = _about(run.summary, config.wandb)
    metrics = run.metrics | run.summary.spend
    return _log(config.wandb, run.folder, about, metrics, str(run.folder) if run.has_cases else None, failed)


def log_failure(settings: Wandb, folder: Path, summary: Summary) -> Receipt | None:
    return _log(settings, folder, _about(summary, settings), {}, failed=True)


def log_sweep(
    settings: Wandb, folder: Path, tables: dict[str, list[dict[str, Any]]], images: dict[str, str]
) -> Receipt | None:
    about = {"name": "comparison", "job_type": "comparison"}
    return _log(settings, folder, about, {}, tables=tables, images=images)


def whereabouts(*receipts: Receipt | None) -> Iterator[str]:
    """Lines for the user. One command uploads all the runs that were kept offline."""
    yield from (f"W&B: {one.url}" for one in receipts if one and one.url)
    if offline := [one.offline_folder for one in receipts if one and one.offline_folder]:
        yield f"Logged to W&B offline. To upload: wandb sync {shlex.join(offline)}"


def _mode(settings: Wandb) -> str:
    return os.environ.get("WANDB_MODE", "auto") if settings.mode == "auto" else settings.mode


def _log(
    settings: Wandb,
    folder: Path,
    about: dict[str, Any],
    metrics: Metrics,
    cases_in: str | None = None,
    failed: bool = False,
    **media: Any,
) -> Receipt | None:
    if (mode := _mode(settings)) == "disabled":
        return None
    group = None if settings.group is None else str(settings.group)
    about = about | {"project": str(settings.project), "entity": settings.entity, "group": group}
    try:
        make_private(folder / "wandb")
        order = Order(mode, str(folder), about, metrics, cases_in, settings.log_text, failed, **media)
        receipt = _writer(mode).log(order)
    except (OSError, msgspec.DecodeError):
        receipt = Receipt(warnings=[f"W&B failed (its process ended). The results are in {folder}."])
    for warning in receipt.warnings:
        warn(warning)
    return receipt if receipt.url or receipt.offline_folder else None


def _about(summary: Summary, settings: Wandb) -> dict[str, Any]:
    summary = summary if settings.log_text else summary_without_text(summary)
    signature = summary.signature
    flat = {key: signature[key] for key in ("seed", "repeats", "limit") if key in signature}
    nested = {"experiment": summary.experiment, "signature": signature}
    return {"name": summary.name, "config": dict(_helpers(signature)) | summary.fields | flat | nested}


def _helpers(part: Any) -> Iterator[tuple[str, str]]:
    """Each role that is used anywhere in a signature, with its model."""
    for key, inner in part.items() if isinstance(part, dict) else enumerate(part):
        if key in HELPERS and isinstance(inner, dict):
            yield str(key), inner["name"] if key == "translator" else model_name(inner)
        if isinstance(inner, dict | list):
            yield from _helpers(inner)


class _Writer:
    current: "_Writer | None" = None

    def __init__(self, environment: dict[str, str]) -> None:
        self.made_for = (environment, Path.cwd())
        self._has_logged = False
        self._turn = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "paraguard.output.wandb_writer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # with no terminal to prompt on; it ends when its input does
        )
        atexit.register(self.close)

    @property
    def is_usable(self) -> bool:
        return self._process.poll() is None

    def log(self, order: Order) -> Receipt:
        assert self._process.stdin and self._process.stdout
        with self._turn:
            try:
                self._process.stdin.write(msgspec.json.encode(order) + b"\n")
                self._process.stdin.flush()
                receipt = msgspec.json.decode(self._process.stdout.readline(), type=Receipt)
            except BaseException:  # or the next order would get this one's receipt
                self._has_logged = False
                self.close()
                raise
        self._has_logged = True
        return receipt

    def close(self) -> None:
        atexit.unregister(self.close)
        if not self._has_logged:
            self._process.kill()
        with suppress(OSError), self._process:
            pass


def _writer(mode: str) -> _Writer:
    """A new one if the last has ended, or if a notebook has since logged in or changed its folder."""
    environment = {name: value for name, value in os.environ.items() if name != "WANDB_MODE"}
    environment |= {"WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}
    environment |= {"WANDB_MODE": mode} if mode == "offline" else {}
    writer = _Writer.current
    if writer is None or not writer.is_usable or writer.made_for != (environment, Path.cwd()):
        if writer:
            writer.close()
        writer = _Writer.current = _Writer(environment)
    return writer
