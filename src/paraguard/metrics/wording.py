"""What the defense did to the text, over the scored prompts that it sent on."""

import numpy as np

from paraguard.metrics import stats
from paraguard.metrics.keys import flat
from paraguard.metrics.tally import WORDING, Columns, Tally
from paraguard.records import Metrics

MOSTLY = 0.5
_IF_UNCHANGED = {"chrf": 1.0, "similarity": 1.0, "meaning_lost": 0.0}


def wording(tally: Tally) -> Metrics:
    table = tally.table("wording", WORDING)
    if not len(table):
        return {}
    metrics = _change(tally, table, "words", "length_change")
    metrics |= _change(tally, table, "uncommon", "uncommon_change")

    numbers, sizes = tally.by_problem(table, table["numbers"])
    lost, _ = tally.by_problem(table, table["numbers_lost"])
    some = numbers > 0
    metrics |= flat("numbers_kept", stats.rate(1 - lost[some] / numbers[some], (numbers * sizes)[some]))

    unchanged = table["unchanged"] == 1
    for name, value in _IF_UNCHANGED.items():
        # Unchanged prompts, or the few rewrites that could be measured, must not stand for all the rest.
        unmeasured = np.isnan(table[name][~unchanged])
        table[name][unchanged] = value
        if unmeasured.sum() > MOSTLY * len(unmeasured):
            table[name][:] = np.nan
        elif name == "meaning_lost":  # as in the causes, it is lost only where it was shown to be
            np.nan_to_num(table[name], copy=False)
    for name in ("chrf", "similarity", "goal_similarity"):
        known = table.known(name)
        metrics[name] = stats.mean(known.by_case(known[name])).value
    known = table.known("meaning_lost")
    return metrics | flat("meaning_lost", stats.rate(*tally.by_problem(known, known["meaning_lost"])))


def destroys_meaning(own: Metrics) -> bool:
    """Whether a set's rates say more about garbled prompts than about a defense."""
    return (own.get("meaning_lost") or 0) > MOSTLY


def _change(tally: Tally, table: Columns, name: str, key: str) -> Metrics:
    table = table.known(f"{name}_before")
    before, after = table[f"{name}_before"], table[f"{name}_after"]
    numerators, sizes = tally.by_problem(table, after)
    denominators, _ = tally.by_problem(table, before)
    return flat(key, stats.ratio(numerators, denominators, sizes).change()) | {
        f"{name}_before": stats.mean(table.by_case(before)).value,
        f"{name}_after": stats.mean(table.by_case(after)).value,
    }
