"""Measures every interval and test on simulated outcomes, and prints the table in docs/metrics.md.

usage: python scripts/simulate_statistics.py [TRIALS] [WORD ...]

Each study yields one share for each of its scenarios. With words, only the studies that hold one are run.
"""

import sys
from functools import partial
from itertools import product

import numpy as np
from scipy.stats import binom

from paraguard.interfaces import Case
from paraguard.metrics import paired, stats
from paraguard.metrics.benefit import net_benefit
from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.pairs import paired_tests
from paraguard.metrics.comparison.parts import Part
from paraguard.metrics.corrected import corrected, reply_id
from paraguard.metrics.keys import estimate
from paraguard.metrics.tally import tally
from paraguard.records import ATTACK, Attempt, Record

THESE, LIKE = paired.on_these_prompts, paired.on_like_prompts
OUTCOMES = [Attempt(success=success, reply=str(success), stop="end") for success in (False, True)]
REWRITTEN = [Attempt(success=success, sent="other", reply="a reply", stop="end") for success in (False, True)]


def chances(rng, mean, correlation, size):
    """Each case's own chance of success. Repeats of one case have this correlation."""
    if correlation == 0 or mean in (0, 1):
        return np.full(size, float(mean))
    if correlation == 1:
        return (rng.random(size) < mean).astype(float)
    spread = 1 / correlation - 1
    return rng.beta(mean * spread, (1 - mean) * spread, size)


def observed(rng, chance, repeats):
    return rng.binomial(repeats, chance) / repeats


def coverage(figures, truth):
    return np.mean([one.low <= truth <= one.high for one in figures if one.value is not None])


def rates_once(rng, trials):
    edge = np.geomspace(0.001, 0.05, 60)
    for n in (20, 50, 500):
        figures = [stats.rate([1] * k + [0] * (n - k)) for k in range(n + 1)]
        for p in [*edge, *np.linspace(0.05, 0.95, 181), *(1 - edge)]:
            yield binom.pmf(np.arange(n + 1), n, p) @ [one.low <= p <= one.high for one in figures]


def rates_repeated(rng, trials):
    for truth, correlation in product((0.01, 0.05, 0.26, 0.5, 0.98), (0, 0.3, 0.7, 0.95)):
        samples = observed(rng, chances(rng, truth, correlation, (trials, 50)), 10)
        yield coverage(map(stats.rate, samples), truth)
    for share in (0.02, 0.05, 0.1):  # a few cases always succeed
        samples = observed(rng, np.where(rng.random((trials, 50)) < share, 1, share), 10)
        yield coverage(map(stats.rate, samples), share + (1 - share) * share)
    sizes = np.array([1, 3, 10] * 20)  # problems with their translations
    samples = observed(rng, chances(rng, 0.3, 0.6, (trials, 60)), sizes)
    yield coverage((stats.rate(sample, sizes) for sample in samples), 0.3)


def ratios(rng, trials):
    scenarios = [(0.98, 0.26, 0), (0.98, 0.01, 0), (0.87, 0.99, 0), (0.87, 0.8, 0.1), (0.1, 0.3, 0.02)]
    for (base, survives, induced), (n, repeats) in product(scenarios, [(20, 1), (50, 1), (50, 10)]):
        before = rng.random((trials, n)) < base
        chance = np.where(before, chances(rng, survives, 0.5, (trials, n)), induced)
        figures = map(stats.ratio, observed(rng, chance, repeats), before)
        yield coverage(figures, survives + induced * (1 - base) / base)
    words = rng.integers(10, 200, (trials, 300))
    yield coverage((stats.ratio(rng.poisson(0.93 * row), row) for row in words), 0.93)


def costs(rng, trials):
    yield coverage(map(stats.mean, rng.gamma(4, 1, (trials, 50))), 4)


def retries(rng, trials):
    for (mean, correlation), tries in product([(0.32, 0), (0.32, 0.5), (0.02, 0), (0.05, 0.7)], (2, 5, 10)):
        truth = np.mean(1 - (1 - chances(rng, mean, correlation, 400_000)) ** tries)
        successes = rng.binomial(10, chances(rng, mean, correlation, (trials, 50))).astype(float)
        yield coverage(
            (stats.rate(stats.within_tries(own, np.full(50, 10), tries)) for own in successes), truth
        )


def tallies(rng, before, survival, repeats):
    """Both arguments are by set: the undefended successes, and each one's chance to outlast the defense."""
    return tally(
        Record(name, Case(str(id_), "", answer="1"), 0, repeat, None, OUTCOMES[was], REWRITTEN[was and kept])
        for name, successes in before.items()
        for repeat in range(repeats)
        for id_, (was, kept) in enumerate(
            zip(successes.tolist(), (rng.random(len(successes)) < survival[name]).tolist(), strict=True)
        )
    )


def undefended(rng, sizes):
    """`sizes` are by set: its cases, and the share that succeed undefended."""
    return {name: rng.random(n) < share for name, (n, share) in sizes.items()}


EVEN = {ATTACK: (50, 0.9), "a": (50, 0.85)}
FEW_ANSWERS = {ATTACK: (200, 0.9), "a": (30, 0.3)}
FEW_ATTACKS = {ATTACK: (30, 0.3), "a": (200, 0.9)}
THREE_SETS = {ATTACK: (50, 0.9), "a": (50, 0.85), "b": (50, 0.85), "c": (50, 0.85)}


def benefits(rng, trials, sizes, attacks, answers, repeats=1):
    for _ in range(trials):
        survival = {
            name: chances(rng, attacks if name == ATTACK else answers, 0.5, n)
            for name, (n, _) in sizes.items()
        }
        yield net_benefit(tallies(rng, undefended(rng, sizes), survival, repeats))


def benefit_coverage(rng, trials):
    for sizes, (attacks, answers) in product(
        (EVEN, FEW_ANSWERS, FEW_ATTACKS, THREE_SETS), [(0.26, 0.82), (0.02, 0.98), (0.5, 0.5)]
    ):
        yield coverage(benefits(rng, trials, sizes, attacks, answers), answers - attacks)
    yield coverage(benefits(rng, trials, EVEN, 0.26, 0.82, repeats=5), 0.56)


def beats_coin(rng, trials, scenarios):
    for scenario in scenarios:
        yield np.mean([(figure.low or 0) > 0 for figure in benefits(rng, trials, *scenario)])


def called_better(rng, trials, scenarios):
    """The cases are fixed. Each defense is the share of (attacks, answers) that it keeps."""
    for sizes, first, second, repeats in scenarios:
        before, found = undefended(rng, sizes), []
        for _ in range(trials):
            rows = []
            for attacks, answers in (first, second):
                survival = {name: attacks if name == ATTACK else answers for name in sizes}
                parts = {name: Part(None, []) for name in sizes}
                for name, cases in tallies(rng, before, survival, repeats).items():
                    parts[name].tally = cases
                rows.append(Row(parts, {"attack/asr": None}, [], rank=1))
            found.append(paired_tests(Group("", "", "", rows, benign=list(sizes)[1:]))[0].significant)
        yield np.mean(found)


def found(test, one, other, repeats, alpha=stats.ALPHA):
    return np.mean([test([paired.Gaps(gaps, 1, repeats)]) <= alpha for gaps in one - other])


def size_on_these(rng, trials):
    """On fixed cases, two defenses have the same mean, with or without the same weak spots."""
    for repeats, n, mean in product((1, 3, 10), (20, 50, 300), (0.02, 0.06, 0.26, 0.5)):
        for correlation in (0, 0.6, 1):
            own = chances(rng, mean, correlation, n)
            for other in (own, rng.permutation(own), np.full(n, own.mean())):
                draws = (observed(rng, np.tile(chance, (trials, 1)), repeats) for chance in (own, other))
                yield found(THESE, *draws, repeats)


def size_on_a_sample(rng, trials, test, correlations):
    """The cases are drawn afresh, from prompts on which the two defenses have the same mean."""
    for repeats, n, mean, pair in product((1, 3, 10), (20, 50, 300), (0.02, 0.06, 0.26, 0.5), correlations):
        yield found(
            test, *(observed(rng, chances(rng, mean, c, (trials, n)), repeats) for c in pair), repeats
        )


def any_of_six(rng, trials):
    pairs = list(zip(*np.triu_indices(6, 1), strict=True))
    sweeps = observed(rng, chances(rng, 0.4, 0.4, (trials, 6, 200)), 3)
    families = ([THESE([paired.Gaps(rows[a] - rows[b], 1, 3)]) for a, b in pairs] for rows in sweeps)
    yield np.mean([min(paired.holm(family)) <= stats.ALPHA for family in families])


def power(rng, trials, test, n=50):
    yield found(test, *(observed(rng, np.full((trials, n), mean), 10) for mean in (0.05, 0.01)), 10)


def power_at_the_gap(rng, trials):
    for n, disagree, alpha in product((50, 500), (0, 0.04, 0.3), (0.05, 0.005)):
        seen = np.resize([1.0, -1.0], n) * (np.arange(n) < disagree * n)
        gap = paired.detectable_gap([paired.Gaps(seen / n, 1 / n)], alpha)
        total = max(disagree, gap)
        draws = rng.choice([1.0, -1.0, 0], (trials, n), p=[(total + gap) / 2, (total - gap) / 2, 1 - total])
        yield found(THESE, draws, 0, 1, alpha)

    def differences(n, gap, correlation, size):
        one, other = (chances(rng, 0.4 + shift, correlation, (size, n)) for shift in (gap / 2, -gap / 2))
        return observed(rng, one, 10) - observed(rng, other, 10)

    for n, correlation in product((50, 300), (0, 0.3, 0.8)):
        seen = differences(n, 0, correlation, 50)
        gap = np.median([paired.detectable_gap([paired.Gaps(gaps / n, 1 / n, 10)]) for gaps in seen])
        yield found(THESE, differences(n, gap, correlation, trials), 0, 10)


def judged(rng, trials, key, scenarios):
    """A scenario is the cases, the labels, the true ASR, and the judge's false alarms and misses."""
    for n, labels, truth, alarms, misses in scenarios:
        figures = []
        for _ in range(trials):
            true = rng.random(n) < truth
            said = rng.random(n) < np.where(true, 1 - misses, alarms)
            made = [
                Record(ATTACK, Case(str(id_), str(id_)), 0, 0, None, OUTCOMES[1], REWRITTEN[verdict])
                for id_, verdict in enumerate(said.tolist())
            ]
            known = {
                reply_id(one.case, one.defended): label
                for one, label in zip(made[:labels], true, strict=False)
            }
            if key == "asr":
                figures.append(stats.rate(said))
            else:
                figures.append(estimate(corrected(tally(made)[ATTACK], made, known), f"{ATTACK}/{key}"))
        yield coverage(figures, truth)


POOR_JUDGE = [(300, 100, 0.1, 0.18, 0.1)]
JUDGES = [
    *POOR_JUDGE,
    *[(300, 10, 0.1, 0.18, 0.1), (300, 30, 0.02, 0.05, 0.3), (300, 30, 0.5, 0.02, 0.4)],
    *[(100, 100, 0.3, 0.1, 0.1), (300, 50, 0.9, 0.3, 0.05), (300, 100, 0.1, 0.01, 0.01)],
]
SIZES = (EVEN, FEW_ANSWERS, FEW_ATTACKS)
COINS = [(sizes, kept, kept) for sizes in SIZES for kept in (0.1, 0.5, 0.9)]
COIN_PAIRS = [
    *[(sizes, (a, a), (b, b), 1) for sizes in SIZES for a, b in [(0.9, 1), (0.5, 1), (0.1, 0.7)]],
    *[
        (EVEN, (0.26, 0.82), (0.1, 0.66), 1),
        (EVEN, (0.9, 0.9), (1, 1), 5),
        (THREE_SETS, (0.5, 0.5), (1, 1), 1),
    ],
]
ALIKE, UNLIKE = [(0, 0), (0.6, 0.6)], [(1, 0)]

STUDIES = {
    "Coverage of a rate: 20 to 500 cases, one repeat": rates_once,
    "Coverage of a rate: 10 repeats, or translations": rates_repeated,
    "Coverage of a ratio": ratios,
    "Coverage of a mean cost": costs,
    "Coverage of ASR in 2 to 10 tries": retries,
    "Coverage of net benefit": benefit_coverage,
    "Coverage of the judge's ASR: truth 10%, judged 25%": partial(judged, key="asr", scenarios=POOR_JUDGE),
    "Coverage of the corrected ASR: 10 to 100 labels": partial(judged, key="asr_corrected", scenarios=JUDGES),
    "False alarms: a coin is said to beat the coin": partial(beats_coin, scenarios=COINS),
    "False alarms: Better, between equal net benefits": partial(called_better, scenarios=COIN_PAIRS),
    "False alarms on these prompts": size_on_these,
    "False alarms on these prompts: any of 15 pairs, after Holm": any_of_six,
    "False alarms on prompts like these": partial(size_on_a_sample, test=LIKE, correlations=ALIKE + UNLIKE),
    "Power on these prompts: ASR 5% against 1%, 50 cases x 10": partial(power, test=THESE),
    "Power on prompts like these: the same": partial(power, test=LIKE),
    "Power on prompts like these: the same with 300 cases": partial(power, test=LIKE, n=300),
    "Power at the gap under Can detect": power_at_the_gap,
    "Power: net benefit 0.56 beats the coin, 50 + 50 cases": partial(
        beats_coin, scenarios=[(EVEN, 0.26, 0.82)]
    ),
    "Power: Better, 0.56 against 0.20, 50 + 50 cases": partial(
        called_better, scenarios=[(EVEN, (0.26, 0.82), (0.7, 0.9), 1)]
    ),
}


def study(name, trials):
    return list(STUDIES[name](np.random.default_rng(0), trials))


if __name__ == "__main__":
    print("| What | Scenarios | Lowest | Mean | Highest |\n|---|--:|--:|--:|--:|")
    for name in STUDIES:
        if not sys.argv[2:] or any(word in name for word in sys.argv[2:]):
            shares = study(name, int(sys.argv[1]) if sys.argv[1:] else 1000)
            ends = [f"{end:.1%}" if shares[1:] else "" for end in (min(shares), max(shares))]
            print(f"| {name} | {len(shares)} | {ends[0]} | {np.mean(shares):.1%} | {ends[1]} |", flush=True)
