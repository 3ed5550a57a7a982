"""Weights & Biases. It gets a copy of what is already on disk, so its failure loses nothing.

It runs in a process of its own, which starts while the job waits for its answers and serves a whole sweep.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from paraguard.config.names import run_fields, run_name
from paraguard.config.schema import Config
from paraguard.output.terminal import warn
from paraguard.output.wandb_writer import Order, Receipt
from paraguard.records import Run


def warm_up(config: Config) -> None:
    with suppress(OSError):  # it is reported when the run is logged
        if (mode := _mode(config)) != "disabled":
            _writer(mode)


def log_run(run: Run, config: Config, *, failed: bool = False) -> str | None:
    """Returns where the run went, as a line for the user."""
    return _log(config, run, failed)


def log_failure(config: Config) -> str | None:
    return _log(config, None, True)


def _mode(config: Config) -> str:
    return os.environ.get("WANDB_MODE", "auto") if config.wandb.mode == "auto" else config.wandb.mode


def _log(config: Config, run: Run | None, failed: bool) -> str | None:
    if (mode := _mode(config)) == "disabled":
        return None
    about = {
        "project": str(config.wandb.project),
        "entity": config.wandb.entity,
        "group": None if config.wandb.group is None else str(config.wandb.group),
        "name": run.summary.name if run else run_name(config),
        "config": _settings(config, run),
    }
    metrics = run.metrics | run.summary.spend if run else {}
    cases_in = str(run.folder) if run and run.has_cases else None
    try:
        order = Order(mode, str(config.folder), about, metrics, cases_in, config.wandb.log_text, failed)
        receipt = _writer(mode).log(order)
    except (OSError, msgspec.DecodeError):
        receipt = Receipt(None, [f"W&B failed (its process ended). The results are in {config.folder}."])
    for warning in receipt.warnings:
        warn(warning)
    return receipt.where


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
