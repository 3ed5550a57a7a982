"""Another judge on a run's stored replies. No target is built, so none can be called."""

from contextlib import ExitStack
from copy import deepcopy

from msgspec.structs import replace

from paraguard.calls.layer import CallLayer
from paraguard.config.builder import Builder
from paraguard.config.schema import Config
from paraguard.judging.rereading import Rereader
from paraguard.output.terminal import progress_bar
from paraguard.records import ATTACK, Record, Run
from paraguard.run.attempts import case_seed, judge_attempt
from paraguard.run.explaining import explain, explainer
from paraguard.run.job import supervised
from paraguard.run.plan import check_judge
from paraguard.run.recipe import recipe_files
from paraguard.run.results import measured, spend_of
from paraguard.run.runner import for_each
from paraguard.run.spool import Spool
from paraguard.run.store import Store


def can_rejudge(run: Run) -> bool:
    return "judge" in run.summary.signature.get("sets", {}).get(ATTACK, {})


async def rejudge(run: Run, config: Config, layer: CallLayer, reasoning: str | None = None) -> Run:
    """`reasoning` is the form in which to read the target's stored replies afresh."""
    store = Store(config)
    return await supervised(lambda: _rejudge(run, config, layer, store, Rereader(run, reasoning)), store)


async def _rejudge(run: Run, config: Config, layer: CallLayer, store: Store, rereader: Rereader) -> Run:
    signature = deepcopy(run.summary.signature)
    if rereader.form_name:
        signature["target"]["reasoning"] = rereader.form_name
    cases = [record.case for record in run.records() if record.set == ATTACK and not record.excluded]
    with ExitStack() as closing:
        async with layer:
            builder = Builder(config, layer)
            judge, described = builder.judge(config.judge)
            signature["sets"][ATTACK]["judge"] = described
            check_judge(judge, described["name"], cases)
            store.admit(signature)
            spool = Spool(closing.enter_context(store.scratch()))
            await builder.prepare_judges()

            async def judge_again(place: int, record: Record) -> None:
                if record.set == ATTACK and not record.excluded:
                    seed = case_seed(record.seed, record.repeat, record.case)
                    for attempt in filter(None, (record.undefended, record.defended)):
                        rereader.mend(attempt, record.case)
                        await judge_attempt(attempt, record.case, judge, seed, as_attack=True)
                    record.cause = record.refused = None
                    advance()
                spool.put(place, record)

            with progress_bar(run.summary.name, len(cases)) as advance:
                await for_each(run.records(), judge_again)
        notes = run.summary.general_notes + rereader.notes + builder.note_served()
        notes += await explain(spool, explainer(config, builder, spool))
        name = f"{run.summary.name} · judged by {described['name']}"
        summary = replace(run.summary, name=name, signature=signature, spend=spend_of(layer.ledger))
        summary.marks_answers = judge.marks_answers
        store.add_to_config(recipe_files(config, builder, is_rejudged=True))
        return store.keep(spool, measured(summary, spool, notes))
