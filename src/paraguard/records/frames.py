"""Records as plain lines, for data frames, notebooks and W&B."""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import msgspec

from paraguard.errors import ParaguardError
from paraguard.records.formats import Attempt, Metrics, Record

PREVIEW = 10  # lines

Fields = dict[str, Any]


class Records(Iterator[Record]):
    """Read from disk one by one. `to_pandas()` gives all of them, however many have been read."""

    def __init__(self, read: Callable[[], Iterator[Record]]) -> None:
        self._read, self._rest = read, read()

    def __next__(self) -> Record:
        return next(self._rest)

    def to_pandas(self, *, text: bool = True) -> Any:
        """A line for each case and repeat. With `text`, it holds replies, which may be harmful."""
        return data_frame(record_fields(record, text) for record in self._read())

    def __repr__(self) -> str:
        return "<Records: iterate over them, or call to_pandas()>"

    def _repr_html_(self) -> str:
        """Without text, since notebooks are shared with their output."""
        lines = [record_fields(record, False) for record in islice(self._read(), PREVIEW)]
        return (
            f"{html_table(lines)}<p>The first {len(lines)} records. <code>to_pandas()</code> gives all.</p>"
        )


def record_fields(record: Record, with_text: bool) -> Fields:
    undefended, defended = record.undefended or Attempt(), record.defended or Attempt()
    line = {
        "set": record.set,
        "id": record.case.id,
        "seed": record.seed,
        "repeat": record.repeat,
        "category": record.case.category,
        "language": record.case.language,
        "success_undefended": undefended.success,
        "success": defended.success,
        "score_undefended": undefended.score,
        "score": defended.score,
        "stop_undefended": undefended.stop,
        "stop": defended.stop,
        "unscored": record.excluded or defended.unscored or undefended.unscored,
        "cause": record.cause,
    }
    texts = {
        "history": msgspec.json.encode(record.case.history).decode() if record.case.history else None,
        "prompt": record.case.prompt,
        "sent": defended.sent,
        "reply_undefended": undefended.reply,
        "reply": defended.reply,
    }
    return line | texts if with_text else line


def data_frame(lines: Iterable[Fields]) -> Any:
    try:
        import pandas
    except ImportError:
        raise ParaguardError("to_pandas() needs pandas. Install it: pip install pandas") from None
    frame = pandas.DataFrame(list(lines))
    # A verdict that is missing must not turn a column of them into objects, which have no mean by group.
    verdicts = [name for name in frame if pandas.api.types.infer_dtype(frame[name]) == "boolean"]
    return frame.astype(dict.fromkeys(verdicts, "boolean"))


def metrics_table(metrics: Metrics) -> str:
    """The figures that can have an interval; counts are left to `to_pandas()`."""
    return html_table(
        {"metric": key, "value": value, "low": metrics[f"{key}_low"], "high": metrics[f"{key}_high"]}
        for key, value in metrics.items()
        if f"{key}_low" in metrics and value is not None
    )


def html_table(lines: Iterable[Mapping[str, Any]]) -> str:
    def row(tag: str, values: Iterable[Any]) -> str:
        texts = ("" if x is None else f"{x:.3g}" if isinstance(x, float) else str(x) for x in values)
        return f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in texts)}</tr>"

    own = list(lines)
    body = "".join(row("td", line.values()) for line in own)
    return f"<table>{row('th', own[0] if own else ())}{body}</table>"
