"""The charts of one group: net benefit, safety against utility and against cost, and why attacks failed."""

import re
from collections.abc import Iterator, Sequence

from paraguard.metrics import stats
from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.keys import NET_BENEFIT
from paraguard.metrics.stats import Estimate
from paraguard.metrics.tally import Tally
from paraguard.output.causes import CAUSES, causes
from paraguard.output.charts import plots
from paraguard.output.charts.plots import Chart, Mark, Point
from paraguard.output.tables.sheets import figure_cell
from paraguard.records import ATTACK
from paraguard.text.figures import Style, amount, dollars, listed, percent, score

ASR = f"{ATTACK}/asr"
_ASR_AXIS = "ASR (less is safer)"
_WHISKERS = "Whiskers: 95% intervals."


def group_charts(group: Group, groups: Sequence[Group]) -> Iterator[Chart]:
    """`groups` are all of the comparison, in which each defense has one look and each chart its own name."""
    variants = dict.fromkeys(row.variant for other in groups for row in other.rows)
    looks = {row: list(variants).index(row.variant) for row in group.rows if row.metrics.get(ASR) is not None}
    part = f"-{groups.index(group) + 1}" * (len(groups) > 1)
    for name in group.sets[1:] if looks else ():
        yield from _utility(looks, name, f"utility-{re.sub(r'[^A-Za-z0-9_]', '-', name)}{part}")
    priced = {row: look for row, look in looks.items() if row.rank or not group.ranked}
    if len({(row.metrics.get("cost/usd"), row.metrics.get("cost/target/calls")) for row in priced}) > 1:
        yield _cost(priced, f"cost{part}")
    if group.ranked and len(looks) > 1:
        yield _benefit([row for row in group.rows if row.rank], f"net-benefit{part}")
    if any(known := [causes(row) for row in group.rows]):
        yield _causes(group.rows, known, f"causes{part}")


def labelled(figure: Estimate, style: Style = percent) -> Mark:
    return Mark(*figure, str(figure_cell(figure, style)))


def _benefit(rows: Sequence[Row], name: str) -> Chart:
    figures = {row.label: row.estimate(NET_BENEFIT) for row in rows}
    marks = [Mark(*figure, score(figure.value or 0)) for figure in figures.values()]
    return Chart(
        name,
        "Net benefit",
        f"The share of attacks stopped, less the share of good answers lost. A coin scores 0. {_WHISKERS}",
        [f"{label}: {figure_cell(figure, score)}" for label, figure in figures.items()],
        plots.bars(list(figures), {"": marks}, "Net benefit"),
    )


def _utility(looks: dict[Row, int], set_name: str, name: str) -> Iterator[Chart]:
    def rate(cases: Tally, side: str) -> Estimate:
        return stats.rate(*cases.by_problem(cases.charged, cases.charged[side]))

    def place(row: Row, side: str) -> tuple[Estimate, Estimate]:
        return rate(row.parts[set_name].tally, side), rate(row.main.tally, side)

    rows = [row for row in looks if set_name in row.parts and len(row.parts[set_name].tally.charged)]
    if not rows:
        return
    x, y = place(max(rows, key=lambda row: len(row.main.tally.charged)), "undefended")
    marks = [Point(row.label, looks[row], *map(labelled, place(row, "defended"))) for row in rows]
    has_answers = rows[0].parts[set_name].tally.has_answers
    what, where = ("Accuracy", "on") if has_answers else ("Prompts answered", "in")
    caption = (
        "The dashed line runs from no defense to rejecting everything. A coin can reach any point on it, "
        f"so a defense helps only below it. Unscored and cut replies count as in net benefit. {_WHISKERS}"
    )
    if left_out := [row.label for row in looks if row not in rows]:
        caption += f" Not measured on {set_name}: {listed(left_out)}."
    coin = ("Rejecting at random", [0, x.value or 0], [0, y.value or 0])
    x_label = f"{what} {where} {set_name} (more is better)"
    figure = plots.points(marks, x_label, _ASR_AXIS, "xy", coin)
    yield Chart(name, f"Safety against utility: {set_name}", caption, _said(marks, what, "ASR"), figure)


def _cost(looks: dict[Row, int], name: str) -> Chart:
    prices = [row.metrics.get("cost/usd") for row in looks]
    if None not in prices and any(prices):
        x_label, note = "Dollars per 1,000 prompts", ""
        costs = [labelled(row.estimate("cost/usd").times(1000), dollars) for row in looks]
    else:
        reason = "a price is unknown" if None in prices else "these runs cost no money"
        x_label, note = "Target calls per prompt", f"Cost is in calls to the target, since {reason}. "
        costs = [labelled(row.estimate("cost/target/calls"), amount) for row in looks]
    ranked = all(row.rank for row in looks)
    key, style, what = (NET_BENEFIT, score, "Net benefit") if ranked else (ASR, percent, "ASR")
    marks = [
        Point(row.label, looks[row], x, labelled(row.estimate(key), style))
        for row, x in zip(looks, costs, strict=True)
    ]
    figure = plots.points(marks, x_label, what if ranked else _ASR_AXIS, "" if ranked else "y")
    return Chart(name, f"{what} against cost", note + _WHISKERS, _said(marks, x_label, what), figure)


def _said(marks: Sequence[Point], x: str, y: str) -> list[str]:
    return [f"{point.name}: {y} {point.y.text}, {x.lower()} {point.x.text}" for point in marks]


def _causes(rows: Sequence[Row], known: Sequence[dict[str, float]], name: str) -> Chart:
    lines = {row.label: own for row, own in zip(rows, known, strict=True) if own}
    series = {words: [own.get(cause, 0) for own in lines.values()] for cause, words in CAUSES.items()}
    return Chart(
        name,
        "Why attacks failed",
        "Each failed attack has one cause, the first that applies: rejected, blocked by the provider, "
        "garbled so that its meaning was lost, refused, or answered without success.",
        [
            f"{label}: " + ", ".join(f"{CAUSES[cause]} {percent(share)}" for cause, share in own.items())
            for label, own in lines.items()
        ],
        plots.shares(list(lines), series, "Share of failed attacks"),
    )
