"""What a defense costs in use, per prompt: the same whether or not the cache answered."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from paraguard.metrics import stats
from paraguard.metrics.keys import flat
from paraguard.metrics.tally import COSTS, TOTALS, Tally
from paraguard.records import Metrics


def cost(tallies: Collection[Tally]) -> Metrics:
    """Over the cases of all sets."""
    roles = {role for tally in tallies for role in tally.names("usage")}
    roles |= {"target" for tally in tallies if tally.has_target}  # 0 calls, if every prompt is rejected
    by_case: defaultdict[str, list[stats.Floats]] = defaultdict(list)
    for tally in tallies:
        for side in tally.names("totals"):
            totals = tally.table("totals", TOTALS, side)
            for name in ("calls", "usd"):
                by_case[f"cost/{name}{side}"].append(totals.by_case(totals[name]))
        # A prompt on which a role made no call counts as 0 for that role.
        prompts = np.bincount(tally.table("totals", TOTALS).cases)
        for role in roles:
            usage = tally.table("usage", COSTS, role)
            for name in COSTS:
                sums = np.bincount(usage.cases, usage[name], len(prompts))
                by_case[f"cost/{role}/{name}"].append(sums[prompts > 0] / prompts[prompts > 0])

    metrics: Metrics = {}
    for key in sorted(by_case):
        figure = stats.mean(np.concatenate(by_case[key]))
        compared = key in ("cost/usd", "cost/calls", "cost/target/calls")
        metrics |= flat(key, figure) if compared else {key: figure.value}
    return metrics
