"""The HTML page: a section for each group of the comparison, the figures, and the case browser."""

import json
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from operator import contains
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from paraguard import __version__
from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.keys import rate_key
from paraguard.output.comparison import Comparison
from paraguard.output.tables import sheets
from paraguard.records import ATTACK
from paraguard.report.cases import BLOCK_SIZE, CAUSES, UNKNOWN_CAUSE, Cases
from paraguard.report.categories import Categories
from paraguard.report.figures import PaperFigure
from paraguard.report.tradeoffs import FRAME, tradeoffs
from paraguard.text.figures import interval, shown

ASSETS = Path(__file__).with_name("assets")


@dataclass(frozen=True)
class Section:
    group: Group
    categories: Categories

    @property
    def rate(self) -> str | None:
        name = self.group.ranked_by
        return name and f"{name}/{rate_key(name)}"

    def beaten_by(self, row: Row) -> list[str]:
        """The rows that this one is significantly better than."""
        won = [test for test in self.group.tests if test.set == self.group.ranked_by and test.better is row]
        labels = [(test.second if test.first is row else test.first).label for test in won]
        return ["defense=none" if label == "none" else label for label in labels]  # not "beats none"

    def causes(self) -> dict[Row, dict[str, float]]:
        shares = {
            row: {cause: share for cause in CAUSES if (share := row.metrics.get(f"{ATTACK}/cause/{cause}"))}
            for row in self.group.rows
        }
        for known in shares.values():
            if known and (rest := round(1 - sum(known.values()), 9)) > 0:
                known[UNKNOWN_CAUSE] = rest
        return shares if any(shares.values()) else {}


def render(comparison: Comparison, figures: list[PaperFigure], text: bool) -> Iterator[str]:
    cases = Cases(keep_text=text)
    sections = [Section(group, Categories(group.rows)) for group in comparison.groups]
    defenses: list[str] = []
    for number, section in enumerate(sections, 1):
        for row in section.group.rows:
            for record in row.records():
                cases.add(record, len(defenses))
                section.categories.add(record, row)
            defenses.append(row.label if len(sections) == 1 else f"{row.label} (§{number})")

    script = (ASSETS / "browser.js").read_text(encoding="utf-8")
    return (
        _environment()
        .get_template("page.html")
        .generate(
            version=__version__,
            text=text,
            rows=comparison.rows,
            notices=_notices(comparison),
            sections=sections,
            figures=figures,
            cases=cases,
            defenses=defenses,
            data={"rows": cases.rows, "defenses": defenses, "causes": CAUSES, "block_size": BLOCK_SIZE},
            script=Markup(script),
            script_hash=_base64(sha256(script.encode()).digest()),
        )
    )


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data": _data, "base64": _base64, "shown": shown, "interval": interval}
    environment.filters["pretty"] = partial(json.dumps, indent=2, ensure_ascii=False)
    environment.tests["has"] = contains
    environment.globals |= {"sheets": sheets, "tradeoffs": tradeoffs, "FRAME": FRAME, "CAUSES": CAUSES}
    environment.globals |= {"enumerate": enumerate, "zip": zip}
    return environment


def _notices(comparison: Comparison) -> list[str]:
    """What the runs say of their models and attacks comes first, since a long list is folded."""
    noted = tuple(note for row in comparison.rows for run in row.runs for note in run.summary.notes)
    return sorted(comparison.notices, key=lambda notice: not notice.endswith(noted))


def _data(value: Any) -> Markup:
    """JSON that cannot end its script element."""
    return Markup(msgspec.json.encode(value).replace(b"<", rb"\u003c").decode())


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
