"""A number that was swept, as a curve."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.signatures import identity, partition, with_settings
from paraguard.metrics.keys import NET_BENEFIT
from paraguard.output.charts import plots
from paraguard.output.charts.groups import ASR, labelled
from paraguard.output.charts.plots import Chart, Mark
from paraguard.records import ATTACK
from paraguard.text.figures import percent, score


def curves(groups: Sequence[Group]) -> Iterator[Chart]:
    rows = [row for group in groups for row in group.rows]
    figures = {NET_BENEFIT: "Net benefit", ASR: "ASR"}
    figures |= {
        f"{name}/accuracy": f"Accuracy on {name}" for row in rows for name in row.sets if name != ATTACK
    }
    for path in sorted({path for row in rows for path in row.settings if not path.endswith("seed")}):
        swept = [row for row in rows if type(row.settings.get(path)) in (int, float)]
        for key, words in figures.items():
            if series := _series([row for row in swept if row.metrics.get(key) is not None], path, key):
                yield _chart(series, path, key, words)


def _series(rows: Sequence[Row], path: str, key: str) -> dict[str, list[Row]]:
    """A curve joins the rows that differ in nothing else."""

    def rest(row: Row) -> dict[str, Any]:
        signature = row.signature
        own = {"target": signature["target"]["name"], "attack": signature["sets"].get(ATTACK, {}).get("name")}
        own |= {other: value for other, value in row.settings.items() if other != path}
        if key in (NET_BENEFIT, ASR):
            return own
        return {other: value for other, value in own.items() if not other.startswith(("attack", "judge"))}

    joined = partition(
        sorted(rows, key=lambda row: row.settings[path]), lambda row: identity([row.defense, rest(row)])
    )
    found = [own for own in joined if len({row.settings[path] for row in own}) > 1]
    rests = [rest(own[0]) for own in found]
    varying = [other for own in rests for other in own if any(one.get(other) != own[other] for one in rests)]
    names = (
        with_settings(
            own[0].defense, {other.removeprefix("defense."): one[other] for other in varying if other in one}
        )
        for own, one in zip(found, rests, strict=True)
    )
    return dict(sorted(zip(names, found, strict=True), key=lambda entry: entry[0]))


def _chart(series: dict[str, list[Row]], path: str, key: str, words: str) -> Chart:
    style = score if key == NET_BENEFIT else percent
    marks = {
        name: {row.settings[path]: labelled(row.estimate(key), style) for row in own}
        for name, own in series.items()
    }
    undefended = {
        round(row.metrics.get(f"{key}_undefended") or 0, 9) for own in series.values() for row in own
    }
    baseline = (
        ("A coin" if key == NET_BENEFIT else "Undefended", undefended.pop()) if len(undefended) == 1 else None
    )
    plain = {name: {x: Mark(*one[:3]) for x, one in own.items()} for name, own in marks.items()}
    return Chart(
        re.sub(r"[^A-Za-z0-9_]", "-", f"{key.removeprefix(f'{ATTACK}/')}-by-{path}"),
        f"{words} by {path}",
        "Whiskers: 95% intervals.",
        [
            f"{name}: " + ", ".join(f"{one.text} at {x:g}" for x, one in own.items())
            for name, own in marks.items()
        ],
        plots.lines(plain, baseline, path, words, is_share=key != NET_BENEFIT),
    )
