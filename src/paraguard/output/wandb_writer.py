"""The process that talks to W&B. It reads an `Order` a line, and answers each with a `Receipt`."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
from msgspec import Struct

from paraguard.records import Metrics, read_records
from paraguard.records.frames import record_fields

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


class Order(Struct):
    mode: str
    folder: str
    run: dict[str, Any]  # keywords of `wandb.init`
    metrics: Metrics
    cases_in: str | None  # a run's folder
    with_text: bool
    failed: bool
    tables: dict[str, list[dict[str, Any]]] = {}  # of a sweep, by name
    images: dict[str, str] = {}  # paths, by name


class Receipt(Struct):
    url: str | None = None
    offline_folder: str | None = None
    warnings: list[str] = []


def main() -> None:
    receipts = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # whatever W&B prints stays out of the answers
    with suppress(Exception):  # each order then reports it
        import wandb

    for line in sys.stdin.buffer:
        receipts.write(msgspec.json.encode(_log(msgspec.json.decode(line, type=Order))) + b"\n")
    wandb.teardown()
    os._exit(0)  # the interpreter's own way out takes a tenth of a second


def _log(order: Order) -> Receipt:
    warnings = []
    if order.mode != "offline":
        try:
            import wandb

            if wandb.login(prompt=False, verify=False):
                return Receipt(url=_write(order, "online"))
            if order.mode == "online":
                warnings.append("Not logged in to W&B, so the run is kept offline. `wandb login` logs in.")
        except Exception as error:
            warnings.append(f"W&B could not be reached ({type(error).__name__}), so the run is kept offline.")
    try:
        return Receipt(offline_folder=_write(order, "offline"), warnings=warnings)
    except Exception as error:
        failure = f"W&B failed ({type(error).__name__}: {error}). The results are in {order.folder}."
        return Receipt(warnings=[*warnings, failure])


def _write(order: Order, mode: Any) -> str:
    """Returns the run's address, or its folder if it is offline."""
    import wandb

    Path(order.folder).mkdir(parents=True, exist_ok=True)
    os.environ["WANDB_MODE"] = mode
    try:
        logged = wandb.init(
            mode=mode,
            dir=order.folder,
            id=uuid4().hex[:12],  # or WANDB_RUN_ID would put a sweep's jobs in one run
            reinit="create_new",
            settings=wandb.Settings(
                init_timeout=PATIENCE / 2, finish_timeout=PATIENCE, finish_timeout_raises=True, **PRIVATE
            ),
            **order.run,
        )
    finally:
        os.environ.pop("WANDB_MODE")
    where = str(logged.url) if mode == "online" else os.path.relpath(logged.settings.sync_dir)
    exit_code = 1
    try:
        media: dict[str, Any] = {name: _table(rows) for name, rows in _tables(order) if rows}
        media |= {f"charts/{name}": wandb.Image(path) for name, path in order.images.items()}
        if order.metrics or media:
            logged.log(order.metrics | media)
        exit_code = int(order.failed)
    finally:
        logged.finish(exit_code)
    return where


def _table(rows: list[dict[str, Any]]) -> Any:
    import wandb

    columns = {key: [row.get(key) for row in rows] for key in dict.fromkeys(chain.from_iterable(rows))}
    for key, values in columns.items():  # W&B refuses mixed types, which a swept setting may have
        if any(isinstance(value, str | list | dict) for value in values):
            columns[key] = [None if value is None else str(value) for value in values]
    return wandb.Table([*columns], list(map(list, zip(*columns.values(), strict=True))))


def _tables(order: Order) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    yield from order.tables.items()
    records = read_records(Path(order.cases_in)) if order.cases_in else ()
    rows, part = (record_fields(record, order.with_text) for record in records), 1
    while chunk := list(islice(rows, TABLE_ROWS)):
        yield "cases" if part == 1 else f"cases_{part}", chunk
        part += 1


if __name__ == "__main__":
    main()
