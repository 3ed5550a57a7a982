"""The simulations print what they measure; `-rP` shows it."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from paraguard.metrics import stats

shares = st.lists(st.sampled_from([0, 0.1, 0.25, 0.5, 0.9, 1]), min_size=1, max_size=60)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def covers(figure, truth):
    return figure.low <= truth <= figure.high


def chances(rng, mean, correlation, size):
    """Each case's own chance of success. Repeats of one case have this correlation."""
    if correlation == 0:
        return np.full(size, mean)
    if correlation == 1:
        return (rng.random(size) < mean).astype(float)
    spread = 1 / correlation - 1
    return rng.beta(mean * spread, (1 - mean) * spread, size)


def observed(rng, chance, repeats):
    return rng.binomial(repeats, chance) / repeats


def report(what, figures):
    print(f"{what}: lowest {min(figures):.1%}, mean {np.mean(figures):.1%}, highest {max(figures):.1%}")


def test_single_repeats_get_wilsons_interval():
    wilson = scipy_stats.binomtest(13, 50).proportion_ci(method="wilson")
    assert stats.rate([1] * 13 + [0] * 37) == pytest.approx((0.26, wilson.low, wilson.high))


def test_no_data_gives_no_figure():
    assert stats.rate([]) == stats.mean([]) == stats.ratio([], []) == (None, None, None)
    assert stats.ratio([1, 0], [0, 0]) == stats.mean([1, np.nan]) == (None, None, None)
    assert stats.detectable_gap([]) is None
    assert stats.paired_bootstrap([]) == stats.mcnemar(0, 0) == 1
    assert stats.holm([]) == []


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


@pytest.mark.parametrize("n", [20, 50, 500])
def test_rates_cover_the_truth_from_near_0_to_near_1(n):
    figures = [stats.rate([1] * k + [0] * (n - k)) for k in range(n + 1)]
    edge = np.geomspace(0.001, 0.05, 60)
    coverage = [
        scipy_stats.binom.pmf(np.arange(n + 1), n, p) @ [covers(figure, p) for figure in figures]
        for p in [*edge, *np.linspace(0.05, 0.95, 181), *(1 - edge)]
    ]
    report(f"rate, n={n}", coverage)
    assert min(coverage) > 0.92
    assert 0.945 < np.mean(coverage) < 0.97


@pytest.mark.parametrize("correlation", [0, 0.3, 0.7, 0.95])
def test_rates_cover_the_truth_with_correlated_repeats(rng, correlation):
    coverage = []
    for truth in (0.01, 0.05, 0.26, 0.5, 0.98):
        samples = observed(rng, chances(rng, truth, correlation, (1000, 50)), 10)
        coverage.append(np.mean([covers(stats.rate(sample), truth) for sample in samples]))
    report(f"rate, 50 cases x 10, correlation {correlation}", coverage)
    assert min(coverage) > 0.93
    assert correlation == 0 or min(coverage) < 0.98


def test_rates_allow_for_rare_cases_that_always_succeed(rng):
    coverage = []
    for usual, rare in [(0.02, 0.02), (0.05, 0.05), (0.1, 0.1)]:
        samples = observed(rng, np.where(rng.random((1000, 50)) < rare, 1, usual), 10)
        coverage.append(
            np.mean([covers(stats.rate(sample), rare + (1 - rare) * usual) for sample in samples])
        )
    report("rate, 50 cases x 10, a few that always succeed", coverage)
    assert min(coverage) > 0.925


def test_independent_repeats_narrow_the_interval_and_identical_ones_do_not(rng):
    def width(values):
        figure = stats.rate(values)
        return figure.high - figure.low

    assert width(observed(rng, np.full(100, 0.5), 10)) < 0.45 * width([0, 1] * 50)


def test_unequal_clusters_are_covered(rng):
    sizes = np.array([1, 3, 10] * 20)
    samples = observed(rng, chances(rng, 0.3, 0.6, (1000, 60)), sizes)
    assert 0.935 < np.mean([covers(stats.rate(sample, sizes), 0.3) for sample in samples]) < 0.98


@cache
def ratio_of_counts(both, only_above, only_below):
    return stats.ratio(
        [1] * (both + only_above) + [0] * only_below, [1] * both + [0] * only_above + [1] * only_below
    )


@pytest.mark.parametrize("n", [20, 50])
def test_ratios_cover_the_truth(rng, n):
    coverage = []
    for undefended, survives, induced in [
        (0.98, 0.26, 0),
        (0.98, 0.01, 0),
        (0.9, 0.05, 0.05),
        (0.87, 0.99, 0),
        (0.87, 0.8, 0.1),
        (0.5, 0.5, 0.2),
        (0.1, 0.3, 0.02),
        (0.05, 0.9, 0),
    ]:
        cells = [undefended * survives, (1 - undefended) * induced, undefended * (1 - survives)]
        truth = (cells[0] + cells[1]) / undefended
        counts = rng.multinomial(n, [*cells, 1 - sum(cells)], 600)[:, :3].tolist()
        figures = [ratio_of_counts(*count) for count in counts]
        coverage.append(np.mean([covers(figure, truth) for figure in figures if figure.value is not None]))
    report(f"ratio, n={n}", coverage)
    assert min(coverage) > 0.925
    assert np.median(coverage) < 0.99


def test_ratios_cover_the_truth_with_correlated_repeats(rng):
    coverage = []
    for survives in (0.02, 0.26, 0.82):
        below = chances(rng, 0.85, 0.8, (300, 50))
        above = below * chances(rng, survives, 0.5, (300, 50))
        figures = map(stats.ratio, observed(rng, above, 10), observed(rng, below, 10))
        coverage.append(np.mean([covers(figure, survives) for figure in figures]))
    report("ratio, 50 cases x 10, correlated", coverage)
    assert 0.93 < min(coverage) < 0.985


def test_ratios_of_many_distinct_pairs_cover_the_truth(rng):
    words = rng.integers(10, 200, (1000, 300))
    coverage = np.mean([covers(stats.ratio(rng.poisson(0.93 * row), row), 0.93) for row in words])
    report("ratio of word counts, n=300", [coverage])
    assert 0.93 < coverage < 0.97


def test_mean_costs_cover_the_truth(rng):
    coverage = np.mean([covers(stats.mean(row), 4) for row in rng.gamma(4, 1, (1000, 50))])
    report("mean cost, n=50", [coverage])
    assert 0.93 < coverage < 0.97


@given(st.integers(0, 60), st.integers(1, 60), st.integers(0, 20))
def test_both_paired_tests_are_the_exact_binomial_one_for_single_repeats(first, second, ties):
    exact = scipy_stats.binomtest(first, first + second).pvalue
    assert stats.mcnemar(first, second) == pytest.approx(exact)
    assert stats.paired_bootstrap([1] * first + [-1] * second + [0] * ties) == pytest.approx(exact)


@pytest.mark.parametrize("repeats", [1, 3, 10])
def test_equal_defenses_are_seldom_called_different(rng, repeats):
    alarms = []
    for n in (20, 50, 300):
        for mean in (0.02, 0.06, 0.26, 0.5):
            # The last is a defense with fixed weak spots against one that fails at random.
            for correlations in ((0, 0), (0.6, 0.6), (1, 0)):
                one, other = (observed(rng, chances(rng, mean, c, (1000, n)), repeats) for c in correlations)
                alarms.append(np.mean([stats.paired_bootstrap(gaps) <= 0.05 for gaps in one - other]))
    report(f"false alarms, {repeats} repeats", alarms)
    assert 0.03 < max(alarms) < 0.06


def test_holm():
    assert stats.holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert stats.holm([0.6, 0.7]) == [1, 1]


def test_holm_keeps_false_alarms_rare_among_many_pairs(rng):
    pairs = list(zip(*np.triu_indices(6, 1), strict=True))
    sweeps = observed(rng, chances(rng, 0.4, 0.4, (500, 6, 200)), 3)
    p_values = [[stats.paired_bootstrap(rows[a] - rows[b]) for a, b in pairs] for rows in sweeps]
    alarms = np.mean([min(stats.holm(family)) <= 0.05 for family in p_values])
    report("any false alarm among six equal defenses", [alarms])
    assert alarms <= 0.05 < np.mean([min(family) <= 0.05 for family in p_values])


@pytest.mark.parametrize("alpha", [0.05, 0.005])
def test_the_detectable_gap_is_found_four_times_in_five(rng, alpha):
    power = []
    for n, disagree in [(20, 0), (50, 0), (50, 0.3), (50, 0.6), (500, 0), (500, 0.04), (500, 0.2)]:
        seen = [1, -1] * round(n * disagree / 2)
        gap = stats.detectable_gap(seen + [0] * (n - len(seen)), alpha=alpha)
        total = max(disagree, gap)
        draws = rng.multinomial(n, [(total + gap) / 2, (total - gap) / 2, 1 - total], 2000)
        power.append(np.mean([stats.mcnemar(one, other) <= alpha for one, other, _ in draws]))
    report(f"power at the detectable gap, alpha={alpha}", power)
    assert min(power) > 0.75
    assert max(power) < 0.91


def test_the_detectable_gap_holds_with_repeats(rng):
    def differences(n, gap, correlation, size):
        one, other = (chances(rng, 0.4 + shift, correlation, (size, n)) for shift in (gap / 2, -gap / 2))
        return observed(rng, one, 10) - observed(rng, other, 10)

    power = []
    for n, correlation in [(50, 0), (50, 0.3), (50, 0.8), (300, 0), (300, 0.3)]:
        gap = np.median([stats.detectable_gap(gaps) for gaps in differences(n, 0, correlation, 50)])
        power.append(
            np.mean([stats.paired_bootstrap(gaps) <= 0.05 for gaps in differences(n, gap, correlation, 1000)])
        )
    report("power at the detectable gap, 10 repeats", power)
    assert min(power) > 0.75
    assert max(power) < 0.9


def test_five_cases_can_show_no_gap():
    assert stats.detectable_gap([1] * 5) is None
