"""What `--details` adds for each group: all its figures, and its paired tests."""

from collections.abc import Iterator

from paraguard.metrics.comparison.model import Group, PairedTest
from paraguard.metrics.comparison.signatures import partition
from paraguard.metrics.keys import NET_BENEFIT, ratio_key
from paraguard.output.tables import measures
from paraguard.output.tables.measures import Measure
from paraguard.output.tables.sheets import Cell, Column, Sheet
from paraguard.records import ATTACK, Metrics
from paraguard.text.figures import amount

MOST_PAIRS = 45  # those of ten rows; beyond, only neighbours in the ranking are shown


def figures(group: Group) -> Iterator[Sheet]:
    def column(shown: Measure, topic: str) -> Column:
        return Column(shown.heading, [shown.cell(row.metrics | row.latency) for row in group.rows], topic)

    main = group.sets[0]
    names = [Column("#", [Cell(str(row.rank or "-")) for row in group.rows])] * group.ranked
    names.append(Column("Defense", [Cell(row.label) for row in group.rows]))
    columns = [column(measures.benefit(), main)] * group.ranked
    background = [column(Measure("Cases", lambda metrics: _cases(metrics, main)), main)]
    columns += background
    for name in group.sets:
        if group.rate:
            background.append(
                column(measures.in_set(name, f"{measures.rate_of(group, name)}_undefended"), name)
            )
            columns.append(background[-1])
        columns += [column(shown, name) for shown in measures.rates(group, name)]
        further = (
            [ratio_key(name), *(("n_labels", "meaning_lost") if name == main else ())] if group.rate else []
        )
        columns += [column(measures.in_set(name, key), name) for key in further if group.has(f"{name}/{key}")]
    mishaps = [Column(*found, "mishaps") for found in measures.mishaps([[row.metrics] for row in group.rows])]
    columns += mishaps + [
        column(shown, "cost") for shown in [measures.CALLS] * bool(group.rate) + [measures.PRICE]
    ]
    columns += [column(measures.DELAY, "cost")] * measures.has_delay([group])

    same = [own for own in background if len(set(own.cells)) == 1]  # said once, in the footer
    footer = "".join(f"{own.heading}: {own.cells[0]}. " for own in same)
    if group.rate:
        footer += "Mitigation: the share of the undefended successes that is gone. " * bool(group.attack)
        footer += "Retention: good answers for each one undefended. " * (group.sets != [ATTACK])
    if group.has(f"{main}/meaning_lost"):
        footer += "Meaning lost: the share of the prompts sent on that were garbled."
    yield Sheet("All figures", names, [own for own in columns if own not in same], footer.strip())

    changes = [
        column(measures.in_set(name, key, style=amount), name)
        for name in group.sets
        for key in (("stopped", "induced") if name == ATTACK else ("lost", "gained"))
    ]
    if group.rate:
        footer = (
            "Stopped and induced attacks succeed only without the defense, and only with it. Lost and gained "
            "answers are good only without it, and only with it. With repeats, these are means."
        )
        yield Sheet("Cases that changed", names, changes, footer)


def _cases(metrics: Metrics, name: str) -> Cell:
    repeats = metrics.get(f"{name}/n_repeats") or 0
    return Cell(str(metrics.get(f"{name}/n", 0)), f"x{repeats}" if repeats > 1 else "")


def paired(group: Group, every_pair: bool = False) -> Iterator[Sheet]:
    """Net benefit comes first."""
    places = {row: place for place, row in enumerate(group.rows)}
    for tests in partition(group.tests, lambda test: test.set):
        name = tests[0].set
        decides = name == NET_BENEFIT
        footer = (
            f"Each p is Holm-corrected for {len(tests)} pair{'s' * (len(tests) > 1)}. On these prompts, "
            "chance lies in the repeats alone; on prompts like these, also in which cases were picked. "
            + ("Better: p is at most 0.05 on these prompts. " if decides else "Gaps are in points. ")
            + "Can detect: the smallest true gap that these prompts would show four times in five."
        )
        if len(tests) > MOST_PAIRS and not every_pair:
            tests = [test for test in tests if abs(places[test.second] - places[test.first]) == 1]
            footer += " Only neighbours are shown; --pairs gives all."
        lines = list(map(_test_line, tests))
        columns = [Column(heading, [Cell(line[heading]) for line in lines]) for heading in lines[0]]
        if len({test.n for test in tests}) == 1:
            footer = f"Cases: {columns.pop(2).cells[0]}. {footer}"
        figure = "net benefit" if decides else "ASR" if name == ATTACK else f"{name} accuracy"
        yield Sheet(f"Paired tests of {figure}", columns[:2], columns[2:], footer)


def _test_line(test: PairedTest) -> dict[str, str]:
    def gap(value: float, sign: str = "") -> str:
        return f"{value:{sign}z.2f}" if test.set == NET_BENEFIT else f"{value * 100:{sign}z.1f}"

    def p(value: float) -> str:
        return "<0.001" if value < 0.001 else f"{value:.3f}"

    better = {"Better": "-" if test.better is None else "A" if test.better is test.first else "B"}
    return {
        "A": test.first.label,
        "B": test.second.label,
        "Cases": str(test.n),
        "Gap A-B": gap(test.difference, "+"),
        "p on these prompts": p(test.p_holm),
        **(better if test.set == NET_BENEFIT else {}),
        "p on prompts like these": p(test.p_like_these_holm),
        "Can detect": "no gap" if test.detectable_gap is None else gap(test.detectable_gap),
    }
