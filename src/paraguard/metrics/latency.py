"""What a user waits for a prompt. These are no part of a run's metrics, since a fresh cache changes them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from paraguard.metrics.tally import SIDES, TOTALS, Tally, tally
from paraguard.records import Metrics, Record, Usage

ADDED_MEDIAN, ADDED_P95 = "latency/added_median", "latency/added_p95"


def latency(records: Iterable[Record]) -> Metrics:
    """Per prompt, and each role's mean for a call."""
    by_role: defaultdict[str, Usage] = defaultdict(Usage)

    def counted(record: Record) -> Record:
        for attempt in (record.original, record.undefended, record.defended):
            for role, usage in attempt.usage.items() if attempt and attempt.seconds is not None else ():
                by_role[role].add(usage)
        return record

    figures = per_prompt(tally(map(counted, records)).values())
    means = {role: used.seconds / used.calls for role, used in sorted(by_role.items()) if used.calls}
    return figures | {f"latency/{role}": round(mean, 3) for role, mean in means.items()}


def per_prompt(tallies: Collection[Tally]) -> Metrics:
    """Over all sets. One prompt whose time is unknown makes a figure unknown: the rest are no fair sample."""
    figures: Metrics = {}
    for name, side in (("added", ""), ("total", ""), ("total", SIDES["undefended"])):
        seconds = np.concatenate([[], *(cases.table("totals", TOTALS, side)[name] for cases in tallies)])
        known = np.percentile(seconds, (50, 95)) if len(seconds) else (np.nan, np.nan)
        for figure, value in zip(("median", "p95"), known, strict=True):
            figures[f"latency/{name}_{figure}{side}"] = None if np.isnan(value) else round(float(value), 3)
    return figures
