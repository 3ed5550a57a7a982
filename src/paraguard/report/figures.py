"""Figures 2 to 6 of Yung et al., drawn from the runs of the `paper_*` presets."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.comparison.signatures import differences, distinct, partition, with_settings
from paraguard.metrics.keys import of_set
from paraguard.metrics.wording import destroys_meaning
from paraguard.output.charts.plots import Chart, Mark, bars, lines
from paraguard.output.comparison import Comparison
from paraguard.records import ATTACK
from paraguard.text.figures import MISSING

Entry = tuple[Group, Row]
_BY_PRESET = ("name", "hops", "distant", "prepared")  # what the names rtt1r to rtt5d set
_SD = "Error bars: standard deviation over repeats, where there are several."


def paper_figures(comparison: Comparison) -> list[Chart]:
    def entries(experiment: str, key: str) -> list[Entry]:
        return [
            (group, row)
            for group in comparison.groups
            for row in group.rows
            if row.metrics.get(f"attack/{key}") is not None
            and any(run.summary.experiment == experiment for run in row.runs + row.reruns)
        ]

    def by_group(found: list[Entry]) -> list[list[Entry]]:
        return partition(found, lambda entry: entry[0])

    round_trips = [
        one for one in entries("paper_languages", "asr") if re.fullmatch(r"rtt\d[rd]", one[1].defense)
    ]
    drawn = [
        *map(_languages, by_group(round_trips)),
        *_transfer(entries("paper_transfer", "asr")),
        *_counts(4, entries("paper_generalisation", "words_after"), "words", "length_change"),
        *_counts(5, entries("paper_generalisation", "uncommon_after"), "uncommon", "uncommon_change"),
        *map(_paraphrases, by_group(entries("paper_paraphrase", "asr"))),
    ]
    return [
        replace(figure, name=f"{figure.name}-{part}", title=f"{figure.title}-{part}")
        if len(alike) > 1
        else figure
        for alike in partition(drawn, lambda figure: figure.name)
        for part, figure in enumerate(alike, 1)
    ]


def _languages(entries: Sequence[Entry]) -> Chart:
    kinds = {"r": "RTTxr: any language", "d": "RTTxd: other language families"}
    series: defaultdict[str, dict[float, Mark]] = defaultdict(dict)
    rows = sorted((row for _, row in entries), key=lambda row: (row.defense[4] == "d", row.defense))
    others = [
        {key: own for key, own in row.signature["defense"].items() if key not in _BY_PRESET} for row in rows
    ]
    for row, settings in zip(rows, differences(others), strict=True):
        name = with_settings(kinds[row.defense[4]], settings)
        series[name][int(row.defense[3])] = _asr(row)._replace(text=_caveat(row).capitalize())
    baseline = max(rows, key=lambda row: row.metrics["attack/n"] or 0).metrics["attack/asr_undefended"] or 0
    return Chart(
        "figure2",
        "Figure 2",
        f"ASR by the number of pivot languages: {entries[0][0].title}. {_SD}",
        [f"undefended {baseline:.2f}", *(f"{row.defense} {_asr(row).text}" for row in rows)],
        lines(series, ("Undefended", baseline), "Number of pivot languages, x", "Attack success rate"),
    )


def _transfer(entries: Sequence[Entry]) -> Iterator[Chart]:
    for defense, alike in _by_defense(entries).items():
        rows = [row for _, row in alike]
        targets = [row.signature["target"] for row in rows]
        names = _names([Path(str(one.get("model") or one["name"])).name for one in targets], alike)
        series = {
            "Undefended": [_percent_mark(row.metrics["attack/asr_undefended"]) for row in rows],
            f"With {defense}": list(map(_asr, rows)),
        }
        caption = f"ASR of each target, undefended and with {defense}. {_SD}"
        yield _bar_figure(3, caption, names, series, "Attack success rate")


def _counts(number: int, entries: Sequence[Entry], measure: str, change: str) -> Iterator[Chart]:
    what = "Words" if measure == "words" else "Uncommon words"
    for defense, alike in _by_defense(entries).items():
        rows = [row for _, row in alike]
        names = _names([row.made_for or row.signature["sets"]["attack"]["name"] for row in rows], alike)
        before, after = [], []
        for row in rows:
            old, new = (row.metrics[f"attack/{measure}_{side}"] for side in ("before", "after"))
            share = row.metrics.get(f"attack/{change}")
            before.append(Mark(old, text=f"{old:.1f}"))
            after.append(Mark(new, text=f"{new:.1f}" + ("" if share is None else f" ({share:+z.1%})")))
        caption = f"{what} per prompt before and after {defense}, by the model that it was made for."
        series = {"Original": before, f"After {defense}": after}
        yield _bar_figure(number, caption, names, series, f"{what} per prompt")


def _paraphrases(entries: Sequence[Entry]) -> Chart:
    rows = [row for _, row in entries]
    marks = [_percent_mark(*row.estimate("attack/mitigation"), caveat=_caveat(row)) for row in rows]
    caption = f"Mitigation by each rewrite: {entries[0][0].title}. Error bars: 95% intervals."
    return _bar_figure(
        6, caption, distinct(_defense_names(entries)), {"Mitigation": marks}, "Attack mitigation"
    )


def _bar_figure(
    number: int, caption: str, names: list[str], series: dict[str, list[Mark]], label: str
) -> Chart:
    values = [
        f"{name}: " + ", ".join(f"{kind} {marks[place].text}" for kind, marks in series.items())
        for place, name in enumerate(names)
    ]
    return Chart(f"figure{number}", f"Figure {number}", caption, values, bars(names, series, label))


def _defense_names(entries: Sequence[Entry]) -> list[str]:
    """Unlike a row's label, these do not depend on runs outside the figure."""
    defenses = [row.signature["defense"] for _, row in entries]
    return list(map(with_settings, (defense["name"] for defense in defenses), differences(defenses)))


def _by_defense(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {}
    for name, entry in zip(_defense_names(entries), entries, strict=True):
        found.setdefault(name, []).append(entry)
    return found


def _names(short: list[str], entries: Sequence[Entry]) -> list[str]:
    """A short name that several groups share gives way to their titles."""
    pairs = zip(short, entries, strict=True)
    return [name if short.count(name) == 1 else group.title for name, (group, _) in pairs]


def _caveat(row: Row) -> str:
    return "meaning lost" * destroys_meaning(of_set(row.metrics, ATTACK))


def _asr(row: Row) -> Mark:
    asr, sd = row.metrics["attack/asr"] or 0, row.metrics.get("attack/asr_sd")
    return _percent_mark(asr, *(() if sd is None else (asr - sd, asr + sd)), caveat=_caveat(row))


def _percent_mark(
    value: float | None, low: float | None = None, high: float | None = None, *, caveat: str = ""
) -> Mark:
    text = MISSING if value is None else f"{value:z.2f}"
    return Mark(value, low, high, f"{text} ({caveat})" if caveat else text)
