"""One job, from its config to its folder."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import replace

from paraguard.calls.layer import CallLayer
from paraguard.calls.noted import noting
from paraguard.config.builder import Builder
from paraguard.config.schema import Config
from paraguard.errors import ModelChanged
from paraguard.output.terminal import progress_bar, warn
from paraguard.records import ATTACK, Run
from paraguard.run.attempts import first_traceback_to
from paraguard.run.explaining import explain_meanwhile
from paraguard.run.plan import Plan, make_plan
from paraguard.run.recipe import recipe_files
from paraguard.run.results import blank_summary, measured, spend_of
from paraguard.run.runner import count_attempts, run_cases
from paraguard.run.spool import Spool
from paraguard.run.store import Store

Result = TypeVar("Result")


async def supervised(work: Callable[[], Awaitable[Result]], store: Store) -> Result:
    """Keeps a plug-in's first traceback, and starts again if the model behind a name has changed."""
    with first_traceback_to(store.add_traceback):
        try:
            return await work()
        except ModelChanged as change:
            warn(str(change))
            return await work()


@dataclass
class Job:
    config: Config
    layer: CallLayer
    store: Store
    start: float | None = None  # for a job beside others: how far into the cases it starts
    plan: Plan | None = None
    noted: dict[str, Any] = field(default_factory=dict)

    async def run(self) -> Run | None:
        """None for a dry run, whose estimate is in the layer's ledger."""
        with noting(self.noted):
            return await supervised(self._run, self.store)

    async def _run(self) -> Run | None:
        config, started, summary = self.config, time.perf_counter(), blank_summary(self.config)
        with ExitStack() as closing:
            async with self.layer:
                builder = Builder(config, self.layer)
                plan = self.plan = await make_plan(config, builder, self.store.admit)
                await self.layer.measure_paces()
                spool = Spool(closing.enter_context(self.store.scratch()))
                notes = (
                    plan.notes + await self._fill(spool, plan, builder, summary.name) + builder.note_served()
                )
            if plan.target and plan.target.name:
                summary = blank_summary(config, plan.target.name)
            if config.dry_run:
                return None
            spend = spend_of(self.layer.ledger) | {"spent/seconds": round(time.perf_counter() - started, 2)}
            summary = replace(summary, signature=plan.signature, spend=spend)
            self.store.add_to_config(recipe_files(config, builder, self.noted))
            summary.marks_answers = any(
                s.name == ATTACK and s.judge and s.judge.marks_answers for s in plan.sets
            )
            return self.store.keep(spool, measured(summary, spool, notes))

    async def _fill(self, spool: Spool, plan: Plan, builder: Builder, name: str) -> list[str]:
        """Returns the notes that explaining gave."""
        with progress_bar(name, count_attempts(plan), shown=self.start is None) as advance:
            running = asyncio.create_task(run_cases(plan, self.layer, spool, advance, self.start or 0))
            try:
                return await explain_meanwhile(running, spool, self.config, builder, self.layer)
            finally:
                running.cancel()
                await asyncio.wait([running])
