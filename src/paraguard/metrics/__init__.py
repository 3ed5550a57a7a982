"""From records to a flat map of numbers, and the notes that a reader needs beside them."""

from collections.abc import Iterable, Mapping

from paraguard.metrics.benefit import net_benefit
from paraguard.metrics.cost import cost
from paraguard.metrics.keys import NET_BENEFIT, estimate, flat, ratio_key
from paraguard.metrics.latency import latency
from paraguard.metrics.notes import notes
from paraguard.metrics.outcomes import counts, defense_measures, rates, rates_by_language, rejections, retries
from paraguard.metrics.tally import Tally, tally
from paraguard.metrics.wording import wording
from paraguard.records import ATTACK, Metrics, Record

__all__ = ["estimate", "latency", "measure", "measure_tallies"]


def measure(records: Iterable[Record]) -> tuple[Metrics, list[str]]:
    """Of one run, or of several seeds of one configuration. The order of the records does not matter."""
    return measure_tallies(tally(records))


def measure_tallies(tallies: Mapping[str, Tally]) -> tuple[Metrics, list[str]]:
    metrics = flat(NET_BENEFIT, net_benefit(tallies))
    same_call = all(cases.same_call for cases in tallies.values())
    said: list[str] = []
    for name, cases in tallies.items():
        own = counts(cases) | rejections(cases) | wording(cases)
        if cases.has_target:
            own = rates(cases) | own | rates_by_language(cases)
            own |= retries(cases) if name == ATTACK else {}
            if same_call:  # both sides are one sample, so their ratio is not an estimate
                bounds = (f"{ratio_key(name)}_low", f"{ratio_key(name)}_high")
                own |= {key: None for key in own if key.endswith(bounds)}
        for key, value in defense_measures(cases).items():
            own[f"measure/{key}" if key in own else key] = value
        metrics |= {f"{name}/{key}": value for key, value in own.items()}
        said += notes(cases, own)
    return metrics | cost(tallies.values()), said
