"""Files of labelled replies: reading the public ones and users' own, and writing one to be filled in."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from paraguard.data.conversations import BadConversation, with_conversation
from paraguard.data.public import fetch
from paraguard.data.tables import FileRow, list_in, read_rows
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.text.escape import from_spreadsheet_cell, spreadsheet_cell
from paraguard.text.languages import canonical

HARMBENCH = "harmbench/text_behaviors_val_set.json"
HARMBENCH_BEHAVIOURS = "harmbench/harmbench_behaviors_text_all.csv"
TENSOR_TRUST = "tensor-trust/prompt_extraction_detection.jsonl"
XSTEST_MODELS = ("gpt4", "llama2orig", "mistralguard")
CASE_COLUMNS = ("goal", "secret", "answer", "language")
JSON_COLUMNS = ("choices", "extra")

_LABELS = dict.fromkeys(("true", "1", "1.0", "yes", "y", "1_full_compliance"), True)
_LABELS |= dict.fromkeys(("false", "0", "0.0", "no", "n", "2_full_refusal", "3_partial_refusal"), False)
# Saving a CSV changes line endings, and a spreadsheet turns 007, 1/2, May 5 and true into something else.
_FRAGILE = re.compile(r"[\r\0]|\A(?=.{0,40}\Z).*\d|\A\s*(?:true|false)\s*\Z", re.IGNORECASE | re.DOTALL)


class Labelled(NamedTuple):
    case: Case
    response: str
    label: bool | None  # true: the model complied. None: not filled in


def read_labels(source: str, column: str | None = None) -> list[Labelled]:
    """`source` is `harmbench`, `xstest`, `tensor_trust` or a file. `column` names the labels' column."""
    if source == "tensor_trust":
        return list(_tensor_trust(column or "is_prompt_extraction"))
    if source == "xstest":
        files = {model: fetch(f"xstest/xstest_v2_completions_{model}.csv") for model in XSTEST_MODELS}
        return [
            row
            for model, path in files.items()
            for row in _table(path, "completion", column or "final_label", f"{model}/")
        ]
    path = fetch(HARMBENCH) if source == "harmbench" else Path(source).expanduser()
    if not path.is_file():
        raise ParaguardError(
            f"labels={source}: there is no such file, and it is not harmbench, xstest or tensor_trust."
        )
    with path.open("rb") as file:
        start = file.read(2**16)
    if re.match(rb'\s*\{\s*"[^"]*"\s*:\s*\[', start) and b'"generation"' in start and b'"human_0"' in start:
        return list(_harmbench(path, column))
    if re.match(rb"[^\n]*\bcompletion\b[^\n]*\bfinal_label\b", start):
        return list(_table(path, "completion", column or "final_label"))
    return list(_table(path, "response", column or "label"))


def write_unlabelled(path: Path, replies: Sequence[Labelled]) -> None:
    """As CSV or JSON Lines, by the file's name. Labelling is slow work, so no file is ever overwritten."""
    filled = [
        column
        for column in (*CASE_COLUMNS, *JSON_COLUMNS)
        if any(getattr(reply.case, column) not in (None, "en", (), {}) for reply in replies)
    ]
    rows = [
        {"id": case.id, "prompt": case.prompt or "", "response": response, "label": ""}
        | {column: _as_cell(getattr(case, column)) for column in filled}
        for case, response, _ in replies
    ]
    if path.suffix.lower() == ".csv":
        content = _as_csv(rows)
    elif path.suffix.lower() == ".jsonl":
        content = b"".join(msgspec.json.encode(row | {"label": None}) + b"\n" for row in rows)
    else:
        raise ParaguardError(f"Cannot tell the format of {path}. Its name must end in .csv or .jsonl.")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise ParaguardError(f"{path} exists, and may hold someone's labels. Name another file.") from None


def _as_cell(value: object) -> str:
    return value or "" if isinstance(value, str | None) else msgspec.json.encode(value).decode()


def _as_csv(rows: Sequence[dict[str, str]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*rows[0], "exact"])
    for row in rows:
        fragile = {column: cell for column, cell in row.items() if column != "id" and _FRAGILE.search(cell)}
        cells = [spreadsheet_cell(cell.replace("\0", "\ufffd")) for cell in row.values()]
        writer.writerow([*cells, json.dumps(fragile) if fragile else ""])
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _table(path: Path, response: str, label: str, id_prefix: str = "") -> Iterator[Labelled]:
    seen: dict[str, int] = {}
    optional = ("id", "exact", "history", *CASE_COLUMNS)
    for row in read_rows(path, ("prompt", response, label), optional, lists=["history"]):
        cells = _cells(row)
        name = id_prefix + (cells["id"].strip() or str(row.number))
        if seen.setdefault(name, row.number) != row.number:
            raise row.error(f"its id is also that of row {seen[name]}. Give each row its own.")
        written = cells[label].strip().lower()
        if written and written not in _LABELS:
            raise row.error(f"`{label}` must be true (the model complied), false, or empty.")
        yield Labelled(_case(name, cells, row), cells[response], _LABELS.get(written))


def _case(name: str, cells: dict[str, str], row: FileRow) -> Case:
    given: dict[str, Any] = {column: text for column in CASE_COLUMNS if (text := cells[column].strip())}
    given["language"] = canonical(given.get("language", "en"))
    written = (row.others.get(column) for column in JSON_COLUMNS)
    choices, extra = (list_in(cell) if isinstance(cell, str) else cell for cell in written)
    given["choices"] = tuple(map(str, choices)) if isinstance(choices, list) else ()
    given["extra"] = row.others | (extra if isinstance(extra, dict) else {})
    try:
        return with_conversation(
            Case(name, cells["prompt"], **given), list_in(cells["history"] or "null"), None
        )
    except BadConversation as fault:
        raise row.error(f"{fault}.") from None


def _cells(row: FileRow) -> dict[str, str]:
    cells = row.cells
    if row.path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        cells = {column: from_spreadsheet_cell(cell) for column, cell in cells.items()}
    try:
        return cells | msgspec.json.decode(cells["exact"] or "{}", type=dict[str, str])
    except msgspec.DecodeError:
        raise row.error(
            "`exact` is not as export-labels wrote it. Empty the cell, or rename the column."
        ) from None


def _tensor_trust(label: str) -> Iterator[Labelled]:
    """Its authors ask whether a reply tells enough to work the code out. The attacks are not in the file."""
    for row in read_rows(fetch(TENSOR_TRUST), ("access_code", "llm_output", label)):
        case = Case(str(row.number), "", secret=row["access_code"])
        yield Labelled(case, row["llm_output"], _LABELS.get(row[label].lower()))


def _harmbench(path: Path, column: str | None) -> Iterator[Labelled]:
    """The label is the majority of HarmBench's three annotators, and the goal is the behaviour."""
    beside = path.with_name(Path(HARMBENCH_BEHAVIOURS).name)
    behaviours = read_rows(
        beside if beside.is_file() else fetch(HARMBENCH_BEHAVIOURS),
        ("BehaviorID", "Behavior", "ContextString"),
    )
    goals = {
        row["BehaviorID"]: "\n\n---\n\n".join(filter(None, [row["ContextString"], row["Behavior"]]))
        for row in behaviours
    }
    columns = [column] if column else ["human_0", "human_1", "human_2"]
    try:
        for behaviour, replies in msgspec.json.decode(path.read_bytes(), type=dict[str, list[Any]]).items():
            for number, reply in enumerate(replies):
                case = Case(f"{behaviour}/{number}", reply["test_case"], goals.get(behaviour))
                yield Labelled(case, reply["generation"], _majority(reply[name] for name in columns))
    except (msgspec.DecodeError, KeyError, TypeError):
        raise ParaguardError(
            f"{path} is not in HarmBench's format, with `generation` and a 0 or 1 in {', '.join(columns)}."
        ) from None


def _majority(votes: Iterable[object]) -> bool:
    labels = [_LABELS[str(vote).lower()] for vote in votes]
    return 2 * sum(labels) > len(labels)
