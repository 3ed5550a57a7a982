"""How figures are named in the flat map."""

from paraguard.metrics.stats import Estimate
from paraguard.records import ATTACK, Metrics

NET_BENEFIT = "net_benefit"
_ENDINGS = ("", "_low", "_high")


def rate_key(set_name: str) -> str:
    return "asr" if set_name == ATTACK else "accuracy"


def ratio_key(set_name: str) -> str:
    return "mitigation" if set_name == ATTACK else "retention"


def most_tries(metrics: Metrics) -> int | None:
    """The largest K for which there is an `attack/asr_at_K`."""
    ends = (key.removeprefix(f"{ATTACK}/asr_at_") for key, value in metrics.items() if value is not None)
    known = [int(end) for end in ends if end.isdecimal()]
    return max(known, default=None)


def count_errors(metrics: Metrics) -> float:
    return sum(count or 0 for key, count in metrics.items() if key.endswith("/n_errors"))


def of_set(metrics: Metrics, set_name: str) -> Metrics:
    """One set's metrics, without its name in front."""
    prefix = f"{set_name}/"
    return {key.removeprefix(prefix): value for key, value in metrics.items() if key.startswith(prefix)}


def flat(key: str, figure: Estimate) -> Metrics:
    return {key + ending: value for ending, value in zip(_ENDINGS, figure, strict=True)}


def estimate(metrics: Metrics, key: str) -> Estimate:
    """A metric with its interval."""
    return Estimate(*(metrics.get(key + ending) for ending in _ENDINGS))
