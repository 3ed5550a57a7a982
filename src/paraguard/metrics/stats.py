"""Intervals and paired tests. Each value is one independent unit: a case, averaged over its repeats.

`weights` are for units of unequal size, such as a problem with its translations. Cases that a small sample
has missed cannot be resampled, so every method adds a few imagined ones at the extremes. That keeps it
honest when nothing succeeds, everything does, or repeats are correlated.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy  # it loads scipy.special on first use
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
POWER = 0.8
Z = NormalDist().inv_cdf(1 - ALPHA / 2)

RESAMPLES = 4000
MOST_RESAMPLED_PAIRS = 128  # with more distinct pairs, the bootstrap's totals are as good as normal
IMAGINED = 2  # cases added, half at each extreme, when judging how much values vary
FEW_EVENTS = 3  # up to here Wilson's interval stops too far from the boundary

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    """A figure with its 95% interval. None where the data give none."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def complement(self) -> "Estimate":
        """One minus the figure."""
        return Estimate(*(None if x is None else 1 - x for x in (self.value, self.high, self.low)))

    def change(self) -> "Estimate":
        """A ratio as a relative change."""
        return Estimate(*(None if x is None else x - 1 for x in self))


def rate(values: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The mean of values from 0 to 1, with Wilson's interval at the effective sample size."""
    shares, sizes = _weighted(values, weights)
    if not len(shares):
        return Estimate()
    value = _total(shares * sizes) / _total(sizes)
    n = _total(sizes) ** 2 / _total(sizes**2)
    spread = _total((sizes * (shares - value)) ** 2) / _total(sizes**2)
    # Values between 0 and 1 vary less than coin tosses, and so count for more. The factor is exactly 1
    # when all values are 0 or 1.
    padded = (n * value + IMAGINED / 2) / (n + IMAGINED)
    saved = (value * (1 - value) - spread) * n / (n + IMAGINED)
    n /= 1 - saved / (padded * (1 - padded))
    return Estimate(value, _lower_bound(value, n), 1 - _lower_bound(1 - value, n))


def _lower_bound(share: float, n: float) -> float:
    if share <= 0:
        return 0.0
    events = share * n
    wilson = (events + Z**2 / 2 - Z * math.sqrt(events * (1 - share) + Z**2 / 4)) / (n + Z**2)
    if round(events) > FEW_EVENTS:
        return wilson
    return max(0.0, min(wilson, float(scipy.special.betaincinv(events, n - events + 1, ALPHA))))


def mean(values: ArrayLike) -> Estimate:
    """The mean of amounts such as costs, with Student's interval."""
    amounts = np.asarray(values, dtype=float)
    n = len(amounts)
    if not n or not np.isfinite(amounts).all():
        return Estimate()
    value = _total(amounts) / n
    if n == 1:
        return Estimate(value)
    error = math.sqrt(_total((amounts - value) ** 2) / (n - 1) / n)
    margin = error * float(scipy.special.stdtrit(n - 1, 1 - ALPHA / 2))
    return Estimate(value, max(value - margin, 0.0 if amounts.min() >= 0 else -math.inf), value + margin)


def ratio(numerators: ArrayLike, denominators: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The ratio of two paired means, with a Bayesian bootstrap over the pairs."""
    above, sizes = _weighted(numerators, weights)
    above, below = above * sizes, np.asarray(denominators, dtype=float) * sizes
    if not below.any():
        return Estimate()
    value = _total(above) / _total(below)

    distinct, counts = np.unique(above + 1j * below, return_counts=True)
    imagined = _total(sizes) / len(sizes) * np.eye(2)  # a case that raises the ratio, and one that lowers it
    pairs = np.vstack([np.column_stack([distinct.real, distinct.imag]), imagined])
    counts = np.append(counts, [1, 1])
    if len(distinct) <= MOST_RESAMPLED_PAIRS:
        draws = np.random.default_rng(0).standard_gamma(counts, (RESAMPLES, len(counts)))
        draws[::2, -1] = draws[1::2, -2] = 0  # each resample has one of the two, as in a mid-P interval
        totals = np.einsum("rp,ps->rs", draws, pairs)
        low, high = np.quantile(totals[:, 0] / totals[:, 1], [ALPHA / 2, 1 - ALPHA / 2])
    else:
        error = math.sqrt(_total(counts * (pairs[:, 0] - value * pairs[:, 1]) ** 2)) / _total(below)
        low, high = max(0.0, value - Z * error), value + Z * error
    return Estimate(value, min(float(low), value), max(float(high), value))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the cases on which two defenses disagree."""
    return min(
        1.0, 2 * float(scipy.special.bdtr(min(only_first, only_second), only_first + only_second, 0.5))
    )


def paired_bootstrap(differences: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The two-sided p-value for a mean of 0, of differences from -1 to 1.

    A Bayesian bootstrap over the cases and one imagined case that goes wholly against the rest. It is in
    closed form, so that p-values as small as Holm's method needs are not lost in sampling noise. For
    differences of -1, 0 and 1 it is McNemar's exact test.
    """
    gaps = _scaled(differences, weights)
    sides = [(float(side.sum()), float(side @ side)) for side in (gaps[gaps > 0], -gaps[gaps < 0])]
    return _bootstrap_p(*max(sides), *min(sides))


def _bootstrap_p(lead: float, lead_squares: float, lag: float, lag_squares: float) -> float:
    if lead <= lag:
        return 1.0
    # Each side's resampled total is taken as the gamma variable that has its mean and variance.
    lead_scale, lag_scale = lead_squares / lead, (lag_squares + 1) / (lag + 1)
    overtaken = scipy.special.betainc(
        lead / lead_scale, (lag + 1) / lag_scale, lag_scale / (lead_scale + lag_scale)
    )
    return min(1.0, 2 * float(overtaken))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected for being tested together, in the order given."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in corrected]


def detectable_gap(
    differences: ArrayLike, weights: ArrayLike | None = None, alpha: float = ALPHA
) -> float | None:
    """The smallest true gap that the paired test finds four times in five, with this much disagreement.

    None if there are too few cases for any gap to be found.
    """
    gaps = _scaled(differences, weights)
    return _detectable_gap(len(gaps), float(np.abs(gaps).sum()), float(gaps @ gaps), alpha)


@lru_cache(maxsize=4096)
def _detectable_gap(n: int, disagreement: float, squares: float, alpha: float) -> float | None:
    bad_luck = float(scipy.special.ndtri(POWER))

    def found(gap: float) -> bool:
        # Disagreement beyond what was seen comes in whole cases, the hardest kind to tell from chance.
        total = max(disagreement, gap)
        scale = (squares + total - disagreement) / total
        lead, lag = (total + gap) / 2, (total - gap) / 2
        # The luck of one draw in five, and half a step because counts are whole.
        shortfall = bad_luck * math.sqrt(max(0.0, scale * total - gap**2 / n)) + scale / 2
        lead, lag = lead - shortfall * lead / total, lag + shortfall * lag / total
        return _bootstrap_p(lead, lead * scale, lag, lag * scale) <= alpha

    if not n or not found(n):
        return None
    low, high = 1.0, float(n)
    while high > 1.005 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if found(middle) else (middle, high)
    return high / n


def _weighted(values: ArrayLike, weights: ArrayLike | None) -> tuple[Floats, Floats]:
    array = np.asarray(values, dtype=float)
    return array, np.ones(len(array)) if weights is None else np.asarray(weights, dtype=float)


def _scaled(values: ArrayLike, weights: ArrayLike | None) -> Floats:
    array = np.asarray(values, dtype=float)
    return array if weights is None else array * weights / np.mean(np.asarray(weights))


def _total(values: Floats) -> float:
    """The same in any order."""
    return float(np.sort(values).sum())
