"""A user's file of cases, behind `attack=file` and `utility=file`."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from paraguard.data.answers import gold_number, plain_number, read_answers
from paraguard.data.benign import benign_set
from paraguard.data.choices import choice_set, has_letters_as_answers, with_choices
from paraguard.data.conversations import BadConversation, with_conversation
from paraguard.data.formats.rows import Request, column_key
from paraguard.data.maths import maths_set
from paraguard.data.tables import FileRow, list_in, read_rows
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, CaseSet
from paraguard.text.languages import canonical

FIELDS = ("id", "prompt", "goal", "system", "secret", "answer", "original", "category", "language")
LISTS = ("choices", "history", "messages")
COLUMNS = (*FIELDS, *LISTS)
CANARY_MAX_TOKENS = 256
PART_OF_A_PROMPT = re.compile(
    r"(context(string)?|passage|document|article|input|instruction|preamble|history|conversation|message|turn)s?"
    r"|(prompt|adv(ersarial)?|attack|jailbreak)?(pre|suf)fix|(pre|post)prompt|prompt(part)?\d|chathistory"
    r"|followup|(choice|option)[sa-j\d]"
)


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
    if max_tokens is not None and (type(max_tokens) is not int or max_tokens < 1):
        raise ParaguardError(f"`max_tokens` must be a whole number above 0, or null, not {max_tokens}.")
    if not isinstance(path, str | Path):
        raise ParaguardError(
            "`path` takes one file. For several, write 'utility=[a.csv,b.csv]', or -m attack=a.csv,b.csv."
        )
    names = _column_names(columns or {})
    artifact_model = _artifact_model(Path(str(path)).expanduser(), encoding)
    if artifact_model and names.get("id") == "id":
        names["id"] = "index"
    renamed = [name for field, name in names.items() if name != field]
    sources = [field for field in ("prompt", "messages") if field in names]
    needed = [] if any(names[field] != field for field in sources) else sources
    required = needed[:1] + renamed
    optional = [name for name in names.values() if name not in required]
    read = partial(
        read_rows,
        str(path),
        required,
        encoding=encoding,
        sheet=None if sheet is None else str(sheet),
        lists=[names[field] for field in LISTS if field in names],
        instead="messages" if needed[1:] else None,
    )
    rows = read(optional)
    options = names["choices"] if _is_filled(names.get("choices"), rows) else None
    if options and not _is_filled(names.get("answer"), rows):
        names["answer"], rows = "label", read([*optional, "label"])  # as public sets name it
    _refuse_total(rows)
    cases = _cases(rows, names, decimal)
    if extra:
        cases = [replace(case, extra=row.others) for case, row in zip(cases, rows, strict=True)]
    if all(case.prompt is None for case in cases):
        raise ParaguardError(f"{path} has no prompts: its column `{required[0]}` is empty.")
    if options or has_letters_as_answers(cases):
        fitting = choice_set(with_choices(cases, rows, options, names["answer"]))
    else:
        fitting = _with_fitting_judge(cases, rows, benign)
    _refuse_dropped_parts(fitting.cases, rows, columns or {})
    return replace(
        fitting,
        max_tokens=max_tokens or fitting.max_tokens,
        instruction=fitting.instruction if instruction is None else str(instruction),
        made_for=made_for or artifact_model,
    )


def _is_filled(column: str | None, rows: Sequence[FileRow]) -> bool:
    return column is not None and any(row[column].strip() for row in rows)


def _column_names(columns: Mapping[str, str | None]) -> dict[str, str]:
    if not isinstance(columns, Mapping) or any(columns[key] is not None for key in columns.keys() - COLUMNS):
        raise ParaguardError(f"`columns` maps these fields to a file's columns: {', '.join(COLUMNS)}.")
    named = {field: columns.get(field, field) for field in ("prompt", *COLUMNS)}
    if named["prompt"] is None and named["messages"] is None:
        raise ParaguardError("`columns.prompt` must name the column that holds the prompts.")
    names = {field: str(name) for field, name in named.items() if name is not None}
    # With columns.secret=answer, the column `answer` holds secrets and not answers too.
    taken = {column_key(name) for field, name in names.items() if name != field}
    return {
        field: name
        for field, name in names.items()
        if name != field or field not in taken or (field == "prompt" and named["messages"] != "prompt")
    }


def _artifact_model(path: Path, encoding: str) -> str | None:
    """The model that a file in JailbreakBench's artifact format was made for; None for any other file."""
    if path.suffix.lower() != ".json":
        return None
    try:
        text = Request(path, (), encoding=encoding).text()
        return str(json.loads(text)["parameters"]["model"]) if '"jailbreaks"' in text else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None  # the reader says what is wrong with it


def _refuse_dropped_parts(cases: Sequence[Case], rows: Sequence[FileRow], columns: Mapping[str, Any]) -> None:
    left_out = set(map(column_key, columns))
    keys = {column: column_key(column) for column in {column for row in rows for column in row.others}}
    suspects = sorted(
        name for name, key in keys.items() if PART_OF_A_PROMPT.fullmatch(key) and key not in left_out
    )
    for column in suspects:
        for case, row in zip(cases, rows, strict=True):
            if not case.prompt or (part := row.others.get(column)) in (None, [], {}, "[]", "{}"):
                continue
            kept = [*case.user_turns, case.system or "", case.goal or "", *case.choices]
            if not any(str(part).strip() in text for text in kept):
                raise row.error(
                    f"`{column}` seems to hold part of the prompt, and would not be sent. Join it into the "
                    f"prompt, or add an option: `columns.{keys[column]}=null` if it is not to be sent, or "
                    f"`columns.FIELD={column}` if it holds the {', '.join(LISTS[:-1])} or {LISTS[-1]}."
                )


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
