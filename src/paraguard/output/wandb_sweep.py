"""A sweep's comparison as one W&B run: its table, its tests and its charts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from paraguard.config.schema import Wandb
from paraguard.errors import ParaguardError
from paraguard.metrics.comparison.model import Group, Row
from paraguard.metrics.keys import NET_BENEFIT, flat
from paraguard.output import tracking
from paraguard.output.causes import causes
from paraguard.output.comparison import Comparison, compare
from paraguard.output.terminal import warn
from paraguard.output.wandb_writer import Receipt

_FIGURES = ("asr", "mitigation", "accuracy", "retention")
_COUNTS = ("n_cut", "n_empty", "n_records_unscored", "n_records")
_COSTS = ("cost/usd", "cost/target/calls")


def log_comparison(settings: Wandb, folder: Path, with_text: Comparison) -> Receipt | None:
    comparison = with_text if settings.log_text else compare(folder, text=False)
    rows = comparison.row_fields()
    said = [comparison.verdict, comparison.table.footer, *comparison.notices]
    tables = {
        "table": [own | dict(_figures(row)) for row, own in rows],
        "tests": comparison.lines(pairs=True),
        "causes": [
            {"group": own["group"], "label": row.label, "cause": cause, "share": share}
            for row, own in rows
            for cause, share in causes(row).items()
        ],
        "verdict": [{"text": sentence} for sentence in said],
    }
    with TemporaryDirectory() as scratch:
        return tracking.log_sweep(settings, folder, tables, _images(comparison.groups, scratch))


def _images(groups: Sequence[Group], scratch: str) -> dict[str, str]:
    try:
        from paraguard.output.charts.curves import curves
        from paraguard.output.charts.groups import group_charts
    except ParaguardError as error:
        warn(f"W&B gets the tables alone. {error}")
        return {}
    images = {}
    for chart in (*(chart for group in groups for chart in group_charts(group, groups)), *curves(groups)):
        images[chart.name] = path = f"{scratch}/{chart.name}.png"
        Path(path).write_bytes(chart.saved("png"))
    return images


def _figures(row: Row) -> Iterator[tuple[str, float | None]]:
    yield from flat(NET_BENEFIT, row.estimate(NET_BENEFIT)).items()
    yield from row.latency.items()
    for key, value in row.metrics.items():
        own = key.partition("/")[2].removesuffix("_low").removesuffix("_high")
        if own in _FIGURES + _COUNTS or own.startswith("asr_at_") or key in _COSTS:
            yield key, value
