"""One job, from its config to its folder."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile

from msgspec.structs import replace

from paraguard.calls.layer import CallLayer
from paraguard.calls.ledger import Ledger
from paraguard.config.builder import Builder
from paraguard.config.names import run_fields, run_name
from paraguard.config.schema import Config
from paraguard.config.secrets import without_secrets
from paraguard.explain import Explainer
from paraguard.metrics import latency, measure
from paraguard.output.terminal import progress_bar
from paraguard.records import (
    ATTACK,
    FORMAT_VERSION,
    SUMMARY,
    Metrics,
    Run,
    Summary,
    write_records,
    write_summary,
)
from paraguard.run.plan import make_plan
from paraguard.run.runner import count_attempts, run_cases
from paraguard.run.spool import Spool

EXPLAIN_AT_ONCE = 256
LOOK_EVERY = 0.1  # seconds


async def run_job(config: Config, layer: CallLayer, start: float | None = None) -> Run | None:
    """None for a dry run, whose estimate is in the layer's ledger. `start` is for a job beside others."""
    started = time.perf_counter()
    with spool_in(config.folder) as spool:
        async with layer:
            builder = Builder(config, layer)
            plan = await make_plan(config, builder)
            with progress_bar(run_name(config), count_attempts(plan), shown=start is None) as advance:
                running = asyncio.create_task(run_cases(plan, layer, spool, advance, start or 0))
                try:
                    notes = plan.notes + await _explain_meanwhile(running, spool, config, builder, layer)
                finally:
                    running.cancel()
                    await asyncio.wait([running])
        if config.dry_run:
            return None
        summary = Summary(
            format_version=FORMAT_VERSION,
            name=run_name(config),
            fields=run_fields(config),
            signature=plan.signature,
            metrics={},
            spend=spend_of(layer.ledger) | {"spent/seconds": round(time.perf_counter() - started, 2)},
            notes=notes,
            experiment=config.preset.name if config.preset else None,
        )
        return store(config.folder, spool, summary)


def heading(config: Config) -> Summary:
    """What is known of a job before it is planned."""
    chosen = {"defense": config.defense, "sets": {ATTACK: config.attack}, "seed": config.seed}
    return Summary(
        format_version=FORMAT_VERSION,
        name=run_name(config),
        fields=run_fields(config),
        signature=without_secrets(chosen),
        metrics={},
        experiment=config.preset.name if config.preset else None,
    )


@contextmanager
def spool_in(folder: Path) -> Iterator[Spool]:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=folder) as file:
        yield Spool(file)


def explainer(config: Config, builder: Builder, any_changed: bool) -> Explainer | None:
    if not config.explain:
        return None
    return Explainer(
        builder.judge("refusal").value, config.common_words, any_changed, Path(config.cache_dir).expanduser()
    )


async def _explain_meanwhile(
    running: asyncio.Task[None], spool: Spool, config: Config, builder: Builder, layer: CallLayer
) -> list[str]:
    """While the job waits for services, the cores are free. A local model leaves them none."""
    has_time = config.explain and not config.dry_run and not any(s.backend.local for s in layer.services)
    while not running.done() and not spool.places:
        await asyncio.wait([running], timeout=LOOK_EVERY / 10)
    if spool.places and not config.dry_run:
        await asyncio.to_thread(import_module, "scipy.special")  # for the intervals
    while not running.done() and not (has_time and spool.any_changed):
        await asyncio.wait([running], timeout=LOOK_EVERY)
    return await explain(
        spool, None if config.dry_run else explainer(config, builder, spool.any_changed), running
    )


async def explain(
    spool: Spool, explainer: Explainer | None, running: asyncio.Task[None] | None = None
) -> list[str]:
    """All records, and with `running` those that it has yet to put."""
    done = 0
    while True:
        if running and running.done():
            running = running.result()
        if explainer and (places := spool.places[done : done + EXPLAIN_AT_ONCE]):
            records = [spool.get(place) for place in places]
            await asyncio.to_thread(asyncio.run, explainer.explain(records))  # it computes, and makes no call
            for place, record in zip(places, records, strict=True):
                spool.put(place, record)
            done += len(places)
        elif running:
            await asyncio.wait([running], timeout=LOOK_EVERY)
        else:
            break
    if explainer is None:
        return []
    explainer.close()
    return explainer.notes


def store(folder: Path, spool: Spool, summary: Summary) -> Run:
    """Writes the records, and the summary with what they give added."""
    (folder / SUMMARY).unlink(missing_ok=True)  # or it could be left beside records that are not its own
    write_records(folder, spool)
    metrics, notes = measure(spool)
    notes = list(dict.fromkeys(notes + summary.notes))
    spend = summary.spend | latency(spool)
    return write_summary(folder, replace(summary, metrics=metrics, spend=spend, notes=notes))


def spend_of(ledger: Ledger) -> Metrics:
    used = {role: usage for role, usage in sorted(ledger.spent.items()) if usage.calls}
    spend: Metrics = {
        f"spent/{role}/{name}": getattr(usage, name)
        for role, usage in used.items()
        for name in ("calls", "input_tokens", "output_tokens", "characters", "usd")
    }
    unknown = any(usage.usd is None for usage in used.values())
    return spend | {"spent/usd": None if unknown else ledger.spent_usd}


def shortfall(run: Run) -> str | None:
    """Why a run that wrote its results must still count as failed."""
    sets = run.summary.signature["sets"]
    if errors := sum(run.metrics.get(f"{name}/n_errors") or 0 for name in sets):
        return f"{errors} of its cases met an error. The same command asks again for those alone."
    if empty := [name for name in sets if run.metrics.get(f"{name}/n") == 0]:
        return f"Nothing could be scored in {' or '.join(empty)}, so there is no rate."
    return None
