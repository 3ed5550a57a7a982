"""The HTML page: the verdict and the table, a section for each group, the figures, and the case browser."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from paraguard import __version__
from paraguard.output.causes import CAUSES
from paraguard.output.charts.curves import curves
from paraguard.output.charts.groups import group_charts
from paraguard.output.charts.plots import INK, RULE, Chart
from paraguard.output.comparison import Comparison
from paraguard.output.tables import details, formats
from paraguard.records import ATTACK
from paraguard.report.cases import BLOCK_SIZE, Cases
from paraguard.report.categories import Categories
from paraguard.report.figures import paper_figures
from paraguard.text.figures import interval, shown

ASSETS = Path(__file__).with_name("assets")


class Page:
    def __init__(self, comparison: Comparison, text: bool) -> None:
        self._comparison, self._text = comparison, text
        groups = comparison.groups
        self._charts = {group: list(group_charts(group, groups)) for group in groups}
        self._curves, self._figures = list(curves(groups)), paper_figures(comparison)
        charts = [*(chart for own in self._charts.values() for chart in own), *self._curves, *self._figures]
        self.images = {
            f"{chart.name}.{kind}": chart.saved(kind) for chart in charts for kind in ("pdf", "png")
        }

    def render(self) -> Iterator[str]:
        comparison, cases = self._comparison, Cases(keep_text=self._text)
        categories = {group: Categories(group.rows) for group in comparison.groups}
        # Several attacks share one part for each utility set, which is listed once.
        parts = {
            part: (group, row)
            for group in comparison.groups
            for row in group.rows
            for part in row.parts.values()
        }
        for part, (group, row) in parts.items():
            is_attack = part.shared.name == ATTACK
            name = f"{group.attack} attack" if is_attack else part.shared.name
            for record in part.records():
                cases.add(record, row.label, group.target, name)
                categories[group].add(record, row)

        script = (ASSETS / "browser.js").read_text(encoding="utf-8")
        return (
            _environment()
            .get_template("page.html")
            .generate(
                version=__version__,
                text=self._text,
                comparison=comparison,
                charts=self._charts,
                curves=self._curves,
                figures=self._figures,
                downloads=self.images | self._tables(),
                categories=categories,
                cases=cases,
                data={"rows": cases.rows, "names": cases.names, "causes": CAUSES, "block_size": BLOCK_SIZE},
                script=Markup(script),
                script_hash=_base64(sha256(script.encode()).digest()),
            )
        )

    def _tables(self) -> dict[str, bytes]:
        kinds = {"csv": "csv", "tex": "latex", "md": "markdown"}
        return {
            f"table.{end}": self._comparison.format(name).encode(errors="replace")
            for end, name in kinds.items()
        }


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "data": _data,
        "base64": _base64,
        "shown": shown,
        "interval": interval,
        "svg": _svg,
    }
    environment.filters["pretty"] = partial(json.dumps, indent=2, ensure_ascii=False)
    environment.filters["table"] = lambda sheet: Markup(formats.to_html(sheet))
    environment.globals |= {"details": details, "CAUSES": CAUSES, "zip": zip}
    return environment


def _svg(chart: Chart) -> Markup:
    """As part of the page, in the colours of its theme. Matplotlib has escaped the text."""
    drawing = chart.saved("svg").decode()
    drawing = re.sub(r"(?s)<metadata>.*?</metadata>|<style.*?</style>|<!--.*?-->", "", drawing)
    drawing = re.sub(r'<g id="[^"]*"', "<g", drawing[drawing.index("<svg") :])
    return Markup(drawing.replace(f": {INK}", ": var(--ink)").replace(f": {RULE}", ": var(--rule)"))


def _data(value: Any) -> Markup:
    """JSON that cannot end its script element."""
    return Markup(msgspec.json.encode(value).replace(b"<", rb"\u003c").decode())


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
