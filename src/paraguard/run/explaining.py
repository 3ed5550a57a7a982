"""The second pass over a job's records: what each rewrite changed, and why each attack failed."""

import asyncio
from importlib import import_module
from pathlib import Path

from paraguard.calls.layer import CallLayer
from paraguard.config.builder import Builder
from paraguard.config.schema import Config
from paraguard.explain.explainer import Explainer, RefusalReader
from paraguard.run.spool import Spool

EXPLAIN_AT_ONCE = 256
LOOK_EVERY = 0.1  # seconds


def explainer(config: Config, builder: Builder, spool: Spool) -> RefusalReader | None:
    if not config.explain:  # then this is asked only once all records are in
        return RefusalReader(builder.judge("refusal").value) if spool.any_attack_cut else None
    return Explainer(
        builder.judge("refusal").value,
        config.common_words,
        spool.any_changed,
        Path(config.cache_dir).expanduser(),
    )


async def explain_meanwhile(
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
    return await explain(spool, None if config.dry_run else explainer(config, builder, spool), running)


async def explain(
    spool: Spool, explainer: RefusalReader | None, running: asyncio.Task[None] | None = None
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
