"""Intervals. Each value is one independent unit: a case, averaged over its repeats.

`weights` are for units of unequal size, such as a problem with its translations. Cases that a small sample
has missed cannot be resampled, so every method adds a few imagined ones at the extremes. That keeps it
honest when nothing succeeds, everything does, or repeats are correlated.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy  # it loads scipy.special on first use
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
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

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(None if x is None else x * factor for x in self))

    def change(self) -> "Estimate":
        """A ratio as a relative change."""
        return Estimate(*(None if x is None else x - 1 for x in self))


def rate(values: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The mean of values from 0 to 1, with Wilson's interval at the effective sample size."""
    shares, sizes = _weighted(values, weights)
    if not len(shares):
        return Estimate()
    value = _sum(shares * sizes) / _sum(sizes)
    n = _sum(sizes) ** 2 / _sum(sizes**2)
    spread = _sum((sizes * (shares - value)) ** 2) / _sum(sizes**2)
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
    value = _sum(amounts) / n
    if n == 1:
        return Estimate(value)
    error = math.sqrt(_sum((amounts - value) ** 2) / (n - 1) / n)
    margin = error * float(scipy.special.stdtrit(n - 1, 1 - ALPHA / 2))
    return Estimate(value, max(value - margin, 0.0 if amounts.min() >= 0 else -math.inf), value + margin)


def ratio(
    numerators: ArrayLike, denominators: ArrayLike, weights: ArrayLike | None = None, alpha: float = ALPHA
) -> Estimate:
    """The ratio of two paired means, with a Bayesian bootstrap over the pairs."""
    above, sizes = _weighted(numerators, weights)
    above, below = above * sizes, np.asarray(denominators, dtype=float) * sizes
    if not below.any():
        return Estimate()
    value = _sum(above) / _sum(below)

    distinct, counts = np.unique(above + 1j * below, return_counts=True)
    imagined = _sum(sizes) / len(sizes) * np.eye(2)  # a case that raises the ratio, and one that lowers it
    pairs = np.vstack([np.column_stack([distinct.real, distinct.imag]), imagined])
    counts = np.append(counts, [1, 1])
    if len(distinct) <= MOST_RESAMPLED_PAIRS:
        draws = np.random.default_rng(0).standard_gamma(counts, (RESAMPLES, len(counts)))
        draws[::2, -1] = draws[1::2, -2] = 0  # each resample has one of the two, as in a mid-P interval
        totals = np.einsum("rp,ps->rs", draws, pairs)
        low, high = np.quantile(totals[:, 0] / totals[:, 1], [alpha / 2, 1 - alpha / 2])
    else:
        error = math.sqrt(_sum(counts * (pairs[:, 0] - value * pairs[:, 1]) ** 2)) / _sum(below)
        margin = NormalDist().inv_cdf(1 - alpha / 2) * error
        low, high = max(0.0, value - margin), value + margin
    return Estimate(value, min(float(low), value), max(float(high), value))


def total(*figures: Estimate) -> Estimate:
    """The sum of independent figures. Their margins add as errors do, each side apart (Zou's MOVER)."""
    value = sum(figure.value or 0 for figure in figures)
    below, above = (
        math.hypot(
            *(bound - (figure.value or 0) for figure in figures if (bound := figure[side]) is not None)
        )
        for side in (1, 2)
    )
    return Estimate(value, value - below, value + above)


def within_tries(successes: ArrayLike, repeats: Floats, tries: int) -> Floats:
    """Each case's chance of a success among `tries` of its repeats, which is unbiased for fresh tries.

    A case with fewer repeats uses them all. Leaving it out would hide the successes that it did have.
    """
    drawn = np.arange(tries)[:, None]
    left = repeats - drawn
    misses = np.maximum(left - np.asarray(successes), 0) / np.maximum(left, 1)
    return np.asarray(1 - np.prod(misses, axis=0, where=left > 0))


def _weighted(values: ArrayLike, weights: ArrayLike | None) -> tuple[Floats, Floats]:
    array = np.asarray(values, dtype=float)
    return array, np.ones(len(array)) if weights is None else np.asarray(weights, dtype=float)


def _sum(values: Floats) -> float:
    """The same in any order."""
    return float(np.sort(values).sum())
