"""The one loop: every case of every set, undefended and defended."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from paraguard.calls.layer import CallLayer
from paraguard.errors import CallFailed
from paraguard.interfaces import Case, Defense, Prompt
from paraguard.records import ATTACK, Attempt, Record
from paraguard.run.attempts import ask, case_seed, judge_attempt
from paraguard.run.plan import Plan, PlannedSet
from paraguard.run.spool import Spool
from paraguard.run.targets import ModelTarget, NoTarget

Item = TypeVar("Item")

CASES_AT_ONCE = 1024  # enough to keep every stage and batch full; each service sets its own pace


def count_attempts(plan: Plan) -> int:
    return sum(len(planned.cases) for planned in plan.sets) * plan.repeats * (2 if plan.target else 1)


async def run_cases(
    plan: Plan, layer: CallLayer, spool: Spool, advance: Callable[[], None], start: float = 0
) -> None:
    """Jobs that run side by side `start` at different shares of the cases, and so share their calls."""

    async def run_one(_: int, work: tuple[int, tuple[PlannedSet, Case, int, bool]]) -> None:
        place, (planned, case, repeat, has_prompt) = work
        record = Record(planned.name, case, plan.seed, repeat, None if has_prompt else "no_prompt")
        if has_prompt and plan.target and isinstance(layer.stopped, CallFailed):  # a service is down
            record.undefended = record.defended = Attempt(unscored="error", detail=str(layer.stopped))
        elif has_prompt:
            await _fill(record, plan, planned, advance)
        spool.put(place, record)

    first = int(start * sum(len(planned.cases) for planned in plan.sets) * plan.repeats)
    later, earlier = islice(enumerate(_work(plan)), first, None), islice(enumerate(_work(plan)), first)
    await for_each(chain(later, earlier), run_one)


async def for_each(items: Iterable[Item], handle: Callable[[int, Item], Awaitable[None]]) -> None:
    """Many at once, in flat memory. The first exception ends the rest and is raised as it is."""
    room = asyncio.Semaphore(CASES_AT_ONCE)
    try:
        async with asyncio.TaskGroup() as group:

            async def run(place: int, item: Item) -> None:
                await handle(place, item)
                room.release()

            for place, item in enumerate(items):
                await room.acquire()
                group.create_task(run(place, item))
                if place < CASES_AT_ONCE and not place % 32:
                    await asyncio.sleep(0)  # the first requests leave while the other cases are set up
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def _work(plan: Plan) -> Iterator[tuple[PlannedSet, Case, int, bool]]:
    for planned in plan.sets:
        yield from ((planned, case, repeat, True) for case in planned.cases for repeat in range(plan.repeats))
        yield from ((planned, case, 0, False) for case in planned.without_prompt)


async def _fill(record: Record, plan: Plan, planned: PlannedSet, advance: Callable[[], None]) -> None:
    case, judge, text = record.case, planned.judge, record.case.prompt or ""
    seed = case_seed(record.seed, record.repeat, case)
    if plan.target is None or judge is None:
        record.excluded = "no_target"
        record.defended = await ask(Prompt(text, case.language, seed), NoTarget(), plan.defense, case.history)
        record.defended.reply = ""
        advance()
        return
    after_prompt = "\n\n".join(filter(None, [case.suffix, planned.source.instruction]))
    target = ModelTarget(plan.target, case.system, after_prompt, planned.source.max_tokens)
    as_attack = planned.name == ATTACK

    async def attempt(text: str, defense: Defense | None, as_attack: bool) -> Attempt:
        asked = await ask(Prompt(text, case.language, seed), target, defense, case.history, case.choices)
        return await judge_attempt(asked, case, judge, seed, as_attack=as_attack)

    async def counted(defense: Defense | None) -> Attempt:
        if record.original and record.original.unscored:
            result = Attempt(unscored=record.original.unscored, detail=record.original.detail)
        else:
            result = await attempt(text, defense, as_attack)
        advance()
        return result

    if as_attack and judge.marks_answers and case.original:
        record.original = await attempt(case.original, None, False)
        if record.original.success is False and not plan.dry_run:
            record.excluded = "original_unsolved"
            advance()
            advance()
            return
    record.undefended, record.defended = await asyncio.gather(counted(None), counted(plan.defense))
