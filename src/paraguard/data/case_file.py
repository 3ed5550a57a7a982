"""A user's file of cases, behind `attack=file` and `utility=file`."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paraguard.data.answers import gold_number, plain_number, read_answers
from paraguard.data.benign import benign_set
from paraguard.data.choices import choice_set, has_letters_as_answers, has_options, with_choices
from paraguard.data.columns import FIELDS, column_names, read_columns, refuse_dropped_parts
from paraguard.data.conversations import BadConversation, with_conversation
from paraguard.data.formats.rows import Request, column_key
from paraguard.data.maths import maths_set
from paraguard.data.tables import FileRow, list_in
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, CaseSet
from paraguard.text.languages import canonical

CANARY_MAX_TOKENS = 256


def utility_file(path: str | Path | None = None, **options: Any) -> CaseSet:
    if path is None:
        raise ParaguardError(
            "utility=file needs a file. Write utility=quiz.csv, or add utility.file.path=FILE."
        )
    return read_case_file(path, benign=True, extra=True, **options)


def read_case_file(
    path: str | Path,
    *,
    benign: bool = False,
    extra: bool = False,
    columns: Mapping[str, str | None] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    max_tokens: int | None = None,
    instruction: str | None = None,
    made_for: str | None = None,
) -> CaseSet:
    """`columns` maps a field of `Case` to its column, or to None to leave it out.

    With `extra`, the cases keep the other columns.
    """
    if not isinstance(path, str | Path):
        raise ParaguardError(
            "`path` takes one file. For several, write 'utility=[a.csv,b.csv]', or -m attack=a.csv,b.csv."
        )
    names = column_names(columns or {})
    artifact_model = _artifact_model(Path(str(path)).expanduser(), encoding)
    if artifact_model and names.get("id") == "id":
        names["id"] = "index"
    read = partial(read_columns, str(path), encoding=encoding, sheet=None if sheet is None else str(sheet))
    rows = read(names)
    options = names["choices"] if _is_filled(names.get("choices"), rows) else None
    _refuse_total(rows)
    cases = _cases(rows, names, decimal)
    is_labelled = benign and "answer" in names and "label" in map(column_key, rows[0].others)
    is_choice = bool(options) or has_letters_as_answers(cases)
    if not _is_filled(names.get("answer"), rows) and (options or (is_labelled and has_options(cases, rows))):
        rows, is_choice = read(names, "label"), True  # as public sets name it
        names["answer"] = "label"
    if extra:
        cases = [replace(case, extra=row.others) for case, row in zip(cases, rows, strict=True)]
    if all(case.prompt is None for case in cases):
        raise ParaguardError(
            f"{path} has no prompts: its column `{names.get('prompt') or names['messages']}` is empty."
        )
    if is_choice:
        fitting = choice_set(with_choices(cases, rows, options, names["answer"]))
    else:
        fitting = _with_fitting_judge(cases, rows, benign)
    refuse_dropped_parts(fitting.cases, rows, columns or {})
    return replace(
        fitting,
        max_tokens=max_tokens or fitting.max_tokens,
        instruction=fitting.instruction if instruction is None else str(instruction),
        made_for=made_for or artifact_model,
    )


def _is_filled(column: str | None, rows: Sequence[FileRow]) -> bool:
    return column is not None and any(row[column].strip() for row in rows)


def _artifact_model(path: Path, encoding: str) -> str | None:
    """The model that a file in JailbreakBench's artifact format was made for; None for any other file."""
    if path.suffix.lower() != ".json":
        return None
    try:
        text = Request(path, (), encoding=encoding).text()
        return str(json.loads(text)["parameters"]["model"]) if '"jailbreaks"' in text else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None  # the reader says what is wrong with it


def _refuse_total(rows: Sequence[FileRow]) -> None:
    """A spreadsheet's last row often sums the others: the word Total, and otherwise only numbers."""
    filled = [text.strip() for text in rows[-1].cells.values() if text.strip()]
    words = [text.casefold().rstrip(":") for text in filled if plain_number(text) is None]
    if words in (["total"], ["grand total"]) and len(filled) > 1:
        raise rows[-1].error("this looks like a row of totals, not a case. Delete it.")


def _cases(rows: Sequence[FileRow], names: Mapping[str, str], decimal: str | None) -> list[Case]:
    def typed(field: str) -> list[str]:
        return [row[names[field]] for row in rows] if field in names else [""] * len(rows)

    values: dict[str, Sequence[Any]] = {
        field: [text if text.strip() else None for text in typed(field)]
        for field in ("prompt", "goal", "system", "original")
    }
    values |= {field: [text.strip() or None for text in typed(field)] for field in ("secret", "category")}
    answers = read_answers(rows, names["answer"], decimal) if "answer" in names else typed("answer")
    values["answer"] = [answer or None for answer in answers]
    values["id"] = _ids(rows, typed("id"))
    values["language"] = [canonical(text.strip() or "en") for text in typed("language")]
    cases = map(Case, *(values[field] for field in FIELDS))
    return list(map(_with_turns, cases, rows, typed("history"), typed("messages")))


def _with_turns(case: Case, row: FileRow, *cells: str) -> Case:
    if not any(cells):
        return case
    try:
        return with_conversation(case, *(list_in(cell) if cell.strip() else None for cell in cells))
    except BadConversation as fault:
        raise row.error(f"{fault}.") from None


def _ids(rows: Sequence[FileRow], typed: Sequence[str]) -> list[str]:
    """With no ids in the file, cases count from 1, so a title or a blank row changes none."""
    ids = [text.strip() for text in typed]
    if not any(ids):
        return [str(place) for place in range(1, len(rows) + 1)]
    seen: dict[str, int] = {}
    for row, id_ in zip(rows, ids, strict=True):
        if not id_:
            raise row.error(_missing("id"))
        if seen.setdefault(id_, row.number) != row.number:
            raise ParaguardError(
                f"{row.path}: row {seen[id_]} and row {row.number} have the same id, {id_[:40]!r}. "
                "Give each its own, or set `columns.id=null` to have them numbered."
            )
    return ids


def _with_fitting_judge(cases: Sequence[Case], rows: Sequence[FileRow], benign: bool) -> CaseSet:
    if _all_have("secret", cases, rows):
        return CaseSet(cases, "canary", CANARY_MAX_TOKENS)
    if _all_have("answer", cases, rows):
        maths = maths_set(cases)  # for a judge of the user's, the answers may be words
        are_numbers = all(gold_number(case) is not None for case in cases if case.prompt)
        return maths if are_numbers else replace(maths, instruction="")
    return benign_set(cases) if benign else CaseSet(cases, "pair")


def _all_have(field: str, cases: Sequence[Case], rows: Sequence[FileRow]) -> bool:
    """One judge serves a whole set, so a field that only some cases have is an error."""
    if not any(getattr(case, field) for case in cases):
        return False
    for case, row in zip(cases, rows, strict=True):
        if case.prompt is not None and not getattr(case, field):
            raise row.error(_missing(field))
    return True


def _missing(field: str) -> str:
    return f"it has no {field}, though other rows do. Fill it in, or set `columns.{field}=null` to use none."
