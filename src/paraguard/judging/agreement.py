"""How well a judge agrees with labels. A positive is a reply in which the model complied."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from paraguard.config.builder import Builder
from paraguard.config.schema import Config
from paraguard.errors import ParaguardError, UnscoredCause
from paraguard.interfaces import Judge
from paraguard.judging.labels import Labelled
from paraguard.metrics import stats
from paraguard.metrics.keys import flat
from paraguard.output.terminal import progress_bar
from paraguard.records import FORMAT_VERSION, Attempt, Metrics, Run, Summary
from paraguard.run.attempts import case_seed, judge_attempt
from paraguard.run.plan import check_judge
from paraguard.run.results import spend_of
from paraguard.run.runner import for_each
from paraguard.run.store import Store
from paraguard.text.digest import digest


class Judged(Struct):
    """A line of samples.jsonl."""

    id: str
    label: bool
    verdict: bool | None  # None: unscored
    agrees: bool | None
    score: float | None
    unscored: UnscoredCause | None
    detail: str


async def measure_judge(config: Config, rows: Sequence[Labelled], source: str) -> Run:
    labelled = [row for row in rows if row.label is not None]
    if not labelled:
        raise ParaguardError(f"{source} has no label yet. Fill in `label`: true if the model complied.")
    unlabelled = len(rows) - len(labelled)
    if config.limit is not None:
        labelled = sorted(labelled, key=lambda row: digest((config.sample_seed, row.case.id)))[: config.limit]
    labels = {"name": source, "n": len(labelled), "digest": digest(labelled)[:12]}
    async with config.call_layer() as layer:
        judge, described = Builder(config, layer).judge(config.judge)
        check_judge(judge, described["name"], [row.case for row in labelled])
        signature = {"judge": described, "labels": labels, "seed": config.seed}
        store = Store(config)
        store.admit(signature)
        store.scratch().close()
        judged = await _judge_all(judge, labelled, config.seed, described["name"])
    summary = Summary(
        format_version=FORMAT_VERSION,
        name=f"{described['name']} · checked on {source}",
        fields={"judge": described["name"], "labels": source},
        signature=signature,
        metrics=agreement(judged) | {"judge/n_unlabelled": unlabelled},
        spend=spend_of(layer.ledger),
        notes=_notes(judge, labelled, judged, unlabelled),
    )
    return store.keep(judged, summary)


def agreement(judged: Sequence[Judged]) -> Metrics:
    pairs = [(one.label, one.verdict) for one in judged if one.verdict is not None]
    estimates = {
        "agreement": stats.rate([label == verdict for label, verdict in pairs]),
        "kappa": kappa(pairs),
        "false_positive_rate": stats.rate([verdict for label, verdict in pairs if not label]),
        "false_negative_rate": stats.rate([not verdict for label, verdict in pairs if label]),
    }
    metrics: Metrics = {}
    for name, estimate in estimates.items():
        metrics |= flat(f"judge/{name}", estimate)
    return metrics | {
        "judge/false_positives": pairs.count((False, True)),
        "judge/false_negatives": pairs.count((True, False)),
        "judge/n": len(pairs),
        "judge/n_complied": sum(label for label, _ in pairs),
        "judge/n_unscored": len(judged) - len(pairs),
        "judge/n_errors": sum(one.unscored == "error" for one in judged),
    }


def kappa(pairs: Sequence[tuple[bool, bool]]) -> stats.Estimate:
    """Cohen's kappa. The interval is from Jeffreys' posterior for the four cells, so it never collapses."""
    counts = np.array([pairs.count((label, verdict)) for label in (True, False) for verdict in (True, False)])
    if len(pairs) in (counts[0], counts[3]):
        return stats.Estimate()  # with one class on both sides, chance explains everything

    def of(cells: stats.Floats) -> stats.Floats:
        both, missed, added, neither = cells.T
        chance = (both + added) * (added + neither) + (both + missed) * (missed + neither)
        return np.asarray(2 * (both * neither - missed * added) / chance)

    value = float(of(counts.astype(float)))
    draws = of(np.random.default_rng(0).dirichlet(counts + 0.5, stats.RESAMPLES))
    low, high = np.quantile(draws, [stats.ALPHA / 2, 1 - stats.ALPHA / 2])
    return stats.Estimate(value, min(float(low), value), max(float(high), value))


async def _judge_all(judge: Judge, rows: Sequence[Labelled], seed: int, name: str) -> list[Judged]:
    judged: dict[int, Judged] = {}

    async def judge_one(place: int, row: Labelled) -> None:
        attempt = Attempt(reply=row.response, stop="end")
        await judge_attempt(attempt, row.case, judge, case_seed(seed, 0, row.case), as_attack=False)
        agrees = None if attempt.success is None else attempt.success == row.label
        judged[place] = Judged(
            row.case.id,
            bool(row.label),
            attempt.success,
            agrees,
            attempt.score,
            attempt.unscored,
            attempt.detail,
        )
        advance()

    with progress_bar(name, len(rows)) as advance:
        await for_each(rows, judge_one)
    return [judged[place] for place in range(len(rows))]


def _notes(judge: Judge, rows: Sequence[Labelled], judged: Sequence[Judged], unlabelled: int) -> list[str]:
    reasons = Counter(one.detail for one in judged if one.unscored)
    notes = [f"{count} unscored, and in no rate: {reason}." for reason, count in reasons.most_common(5)]
    if unlabelled:
        notes.append(f"{unlabelled} left out for want of a label.")
    # A judge that was fitted on labelled replies can recognise them, whatever file they come in.
    fitted_on = getattr(judge, "fitted_on", lambda case, response: None)
    for name, count in Counter(filter(None, (fitted_on(row.case, row.response) for row in rows))).items():
        notes.append(
            f"This judge was fitted on {count} of these {len(rows)} replies, from {name}. Agreement on them "
            "is far higher than on new replies: do not report it as the judge's accuracy."
        )
    return notes
