"""The paired test, and the gap that it can detect.

It is a Bayesian bootstrap over the cases' differences, with one imagined difference against the leader.
The size of that one sets the question. Asked about *these prompts*, it is as large as those that were seen.
Asked about *prompts like these*, it is a whole case, since the sample may have missed one that always fails.
With one repeat the two are the same, and on one set they are then McNemar's exact test.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from paraguard.metrics.stats import ALPHA, Floats

POWER = 0.8


class Gaps(NamedTuple):
    """What each independent unit of one set adds to the gap between two defenses."""

    values: Floats
    unit: float  # what a unit adds if it always succeeds with one defense and never with the other
    repeats: int = 1
    shares: Floats | None = None  # each unit's share of the undefended successes, where sets are combined


def on_these_prompts(sets: Sequence[Gaps]) -> float:
    """The two-sided p-value for a gap of 0, with chance lying only in the repeats."""
    return _p_value(_centred(sets) / _typical_step(sets))


def on_like_prompts(sets: Sequence[Gaps]) -> float:
    """The same, with the cases taken as a sample."""
    return _p_value(_centred(sets) / max(gaps.unit for gaps in sets))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected for being tested together, in the order given."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in corrected]


def detectable_gap(sets: Sequence[Gaps], alpha: float = ALPHA) -> float | None:
    """The smallest true gap that is found on these prompts four times in five, with this much disagreement.

    None if there are too few cases for any gap to be found.
    """
    step = _typical_step(sets)
    steps = _centred(sets) / step
    largest = min(len(gaps.values) * gaps.unit for gaps in sets) / step
    found = _detectable_steps(len(steps), largest, float(np.abs(steps).sum()), float(steps @ steps), alpha)
    return found and found * step


def planned_gap(sizes: Sequence[int], disagreement: float) -> float | None:
    """The detectable gap in a sum of rates over sets of these sizes, before any outcome is known."""
    return detectable_gap([Gaps((np.arange(n) < disagreement * n) / n, 1 / n) for n in sizes])


def _typical_step(sets: Sequence[Gaps]) -> float:
    """Repeats that all agree make it a whole case, and so add no certainty."""
    sizes = np.abs(np.concatenate([gaps.values / gaps.unit for gaps in sets]))
    seen = min(1.0, float(sizes @ sizes / sizes.sum())) if sizes.any() else 1.0
    return max(gaps.unit * max(seen, 1 / gaps.repeats) for gaps in sets)


def _centred(sets: Sequence[Gaps]) -> Floats:
    """A gain on one set that a loss on another cancels is no noise, so it is taken out of both."""
    shares = [gaps.shares for gaps in sets if gaps.shares is not None]
    if len(shares) < 2:
        return np.concatenate([gaps.values for gaps in sets])
    slack = np.array([1 / (share @ share) for share in shares])
    fitted = slack * [gaps.values @ share for gaps, share in zip(sets, shares, strict=True)]
    shifts = fitted - fitted.sum() * slack / slack.sum()  # least squares, among shifts that sum to 0
    return np.concatenate(
        [gaps.values - m * share for gaps, m, share in zip(sets, shifts, shares, strict=True)]
    )


def _p_value(steps: Floats) -> float:
    """In units of the imagined difference."""
    sides = [(float(side.sum()), float(side @ side)) for side in (steps[steps > 0], -steps[steps < 0])]
    return _overtaken(*max(sides), *min(sides))


def _overtaken(lead: float, lead_squares: float, lag: float, lag_squares: float) -> float:
    """In closed form, so that p-values as small as Holm's method needs are not lost in sampling noise."""
    if lead - lag < 1e-9:
        return 1.0
    # Each side's resampled total is taken as the gamma variable that has its mean and variance.
    lead_scale, lag_scale = lead_squares / lead, (lag_squares + 1) / (lag + 1)
    chance = scipy.special.betainc(
        lead / lead_scale, (lag + 1) / lag_scale, lag_scale / (lead_scale + lag_scale)
    )
    return min(1.0, 2 * float(chance))


@lru_cache(maxsize=4096)
def _detectable_steps(
    n: int, largest: float, disagreement: float, squares: float, alpha: float
) -> float | None:
    bad_luck = float(scipy.special.ndtri(POWER))

    def found(gap: float) -> bool:
        # Disagreement beyond what was seen comes in whole steps, the hardest kind to tell from chance.
        total = max(disagreement, gap)
        scale = (squares + total - disagreement) / total
        lead, lag = (total + gap) / 2, (total - gap) / 2
        # The luck of one draw in five, and half a step because counts are whole.
        shortfall = bad_luck * math.sqrt(max(0.0, scale * total - gap**2 / n)) + scale / 2
        lead, lag = lead - shortfall * lead / total, lag + shortfall * lag / total
        return _overtaken(lead, lead * scale, lag, lag * scale) <= alpha

    if largest < 1 or not found(largest):
        return None
    low, high = 1.0, largest
    while high > 1.005 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if found(middle) else (middle, high)
    return high
