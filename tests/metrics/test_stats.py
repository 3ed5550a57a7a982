from itertools import combinations
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from paraguard.metrics import paired, stats

SIMULATIONS = run_path(str(Path(__file__).parents[2] / "scripts/simulate_statistics.py"))
shares = st.lists(st.sampled_from([0, 0.1, 0.25, 0.5, 0.9, 1]), min_size=1, max_size=60)


def test_single_repeats_get_wilsons_interval():
    wilson = scipy_stats.binomtest(13, 50).proportion_ci(method="wilson")
    assert stats.rate([1] * 13 + [0] * 37) == pytest.approx((0.26, wilson.low, wilson.high))


def test_no_data_gives_no_figure():
    assert stats.rate([]) == stats.mean([]) == stats.ratio([], []) == (None, None, None)
    assert stats.ratio([1, 0], [0, 0]) == stats.mean([1, np.nan]) == (None, None, None)
    assert paired.detectable_gap([paired.Gaps(np.zeros(0), 1)]) is None
    assert paired.on_these_prompts([paired.Gaps(np.zeros(0), 1)]) == 1
    assert paired.holm([]) == []


@given(shares, st.randoms())
def test_a_rate_lies_in_an_interval_of_some_width_in_any_order(values, random):
    figure = stats.rate(values)
    assert 0 <= figure.low <= figure.value <= figure.high <= 1
    assert figure.low < figure.high
    assert stats.rate(random.sample(values, len(values))) == figure


@given(shares, st.randoms())
def test_a_ratio_lies_in_an_interval_of_some_width_in_any_order(values, random):
    pairs = [(value, random.choice([0.5, 1])) for value in values]
    figure = stats.ratio(*zip(*pairs, strict=True))
    assert 0 <= figure.low <= figure.value <= figure.high
    assert figure.low < figure.high
    assert stats.ratio(*zip(*random.sample(pairs, len(pairs)), strict=True)) == figure


def test_stopping_every_attack_is_not_certainty():
    figure = stats.ratio([0] * 50, [1] * 50)
    assert figure.value == figure.low == 0
    assert figure.high == pytest.approx(1 - 0.05 ** (1 / 50), abs=0.006)  # the exact mid-P bound


def test_holm():
    assert paired.holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert paired.holm([0.6, 0.7]) == [1, 1]


def test_independent_repeats_narrow_the_interval_and_identical_ones_do_not():
    varied, same = stats.rate(np.random.default_rng(0).binomial(10, 0.5, 100) / 10), stats.rate([0, 1] * 50)
    assert varied.high - varied.low < 0.45 * (same.high - same.low)


@given(st.integers(0, 60), st.integers(1, 60), st.integers(0, 20))
def test_with_one_repeat_both_questions_get_mcnemars_exact_test(first, second, ties):
    gaps = [paired.Gaps(np.repeat([0.1, -0.1, 0], [first, second, ties]), 0.1)]
    exact = scipy_stats.binomtest(first, first + second).pvalue
    assert [paired.on_these_prompts(gaps), paired.on_like_prompts(gaps)] == pytest.approx([exact] * 2)


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.integers(1, 8))
def test_success_within_tries_is_the_share_of_all_subsets_that_hold_one(outcomes, tries):
    tries = min(tries, len(outcomes))
    [chance] = stats.within_tries([sum(outcomes)], np.array([len(outcomes)]), tries)
    assert chance == pytest.approx(np.mean(list(map(any, combinations(outcomes, tries)))))


def test_five_cases_can_show_no_gap():
    assert paired.planned_gap([5], 0.3) is None
    assert paired.planned_gap([500], 0.3) < paired.planned_gap([50], 0.3) < paired.planned_gap([50, 50], 0.3)


# For each study: its trials here, and the bounds of its mean and of each scenario, with room for their noise.
COVERS, FEW_ALARMS = ((0.935, 0.995), (0.88, 1)), ((0.002, 0.04), (0, 0.1))
BOUNDS = {
    "Coverage of a rate": (200, *COVERS),
    "Coverage of a ratio": (40, *COVERS),
    "Coverage of a mean": (1000, *COVERS),
    "Coverage of ASR in": (200, *COVERS),
    "Coverage of net benefit": (30, *COVERS),
    "Coverage of the judge's": (30, (0, 0.1), (0, 0.1)),
    "Coverage of the corrected": (50, *COVERS),
    "False alarms: ": (40, *FEW_ALARMS),
    "False alarms on": (120, *FEW_ALARMS),
    "Power on these": (200, (0.9, 1), (0.9, 1)),
    "Power on prompts like these: the same with": (100, (0.9, 1), (0.9, 1)),
    "Power at the gap": (150, (0.77, 0.88), (0.68, 0.95)),
    "Power: ": (40, (0.55, 1), (0.55, 1)),
}


@pytest.mark.parametrize("start", BOUNDS)
def test_simulated_coverage_size_and_power(start):
    trials, mean, each = BOUNDS[start]
    studies = [
        SIMULATIONS["study"](name, trials) for name in SIMULATIONS["STUDIES"] if name.startswith(start)
    ]
    assert studies
    for found in studies:
        assert mean[0] <= np.mean(found) <= mean[1]
        assert each[0] <= min(found) <= max(found) <= each[1]
