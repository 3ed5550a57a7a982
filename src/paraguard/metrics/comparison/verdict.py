"""What the figures come to, in a sentence or two."""

from collections.abc import Iterator, Sequence

from paraguard.metrics.benefit import benign_sets
from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.signatures import partition
from paraguard.metrics.keys import NET_BENEFIT
from paraguard.records import ATTACK, Metrics
from paraguard.text.figures import listed

COIN = "a coin that rejects prompts at random"
LONGEST_LIST = 60  # letters


def beats_coin(metrics: Metrics) -> bool:
    return (metrics.get(f"{NET_BENEFIT}_low") or 0) > 0


def why_no_benefit(metrics: Metrics) -> str:
    if f"{ATTACK}/asr" not in metrics:
        return "it needs an attack on a target"
    if metrics[f"{ATTACK}/asr"] is None:
        return "no attack could be scored"
    if not metrics[f"{ATTACK}/asr_undefended"]:
        return "no attack succeeded undefended"
    return "it needs a utility set with checkable answers, such as gsm8k, of which the target gets some right"


def verdict(groups: Sequence[Group]) -> str:
    """Which defenses beat the coin."""
    ranked = [group for group in groups if group.ranked]
    if not ranked:
        rows = [row for group in groups for row in group.rows]
        fullest = max(rows, key=lambda row: (row.metrics.get(f"{ATTACK}/asr") is not None, len(row.sets)))
        reason = why_no_benefit(fullest.metrics)
        if benign_sets({name: part.tally for name, part in fullest.parts.items()}):
            reason = "the defenses have no utility set with checkable answers in common"
        return f"Nothing is ranked, since there is no net benefit: {reason}."
    rows = [row for group in ranked for row in group.rows if row.rank]
    winners = []
    for alike in partition(rows, lambda row: row.variant):
        if wins := sum(beats_coin(row.metrics) for row in alike):
            where = f" (in {wins} of {len(ranked)} settings)" * (wins < len(ranked))
            winners.append((-wins, alike[0].label + where))
    if not winners:
        return f"No defense is shown to beat {COIN}."
    names = [name for _, name in sorted(winners, key=lambda winner: winner[0])]
    if names[1:] and len(listed(names)) > 2 * LONGEST_LIST:
        return f"The {len(names)} defenses with an interval above 0 beat {COIN}, led by {names[0]}."
    return f"{listed(names, ' and ')} {'beat' if names[1:] else 'beats'} {COIN}."


def leads(group: Group) -> Iterator[str]:
    """What the tests say of the first row, or of the one that all were tested against."""
    tests = [test for test in group.tests if test.set == NET_BENEFIT]
    own = [test for test in tests if test.first is tests[0].first]
    kinds = [
        ("better than", " and ", [test for test in own if test.better is test.first]),
        ("worse than", " and ", [test for test in own if test.better is test.second]),
        ("not shown to differ from", " or ", [test for test in own if not test.better]),
    ]
    said = []
    for kind, last, found in kinds:
        if names := listed((_name(test.second) for test in found), last):
            said.append(f"{kind} {names if len(names) < LONGEST_LIST else f'{len(found)} of the others'}")
    if said:
        yield f"On these prompts, {_name(own[0].first)} is {'; '.join(said)}."


def _name(row: Row) -> str:
    """So that no sentence reads "better than none"."""
    return "defense=none" if row.label == "none" else row.label
