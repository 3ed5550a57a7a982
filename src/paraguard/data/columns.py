"""Which column of a user's file holds which field of a case."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from paraguard.data.formats.rows import column_key
from paraguard.data.tables import FileRow, read_rows
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case

FIELDS = ("id", "prompt", "goal", "system", "secret", "answer", "original", "category", "language")
LISTS = ("choices", "history", "messages")
COLUMNS = (*FIELDS, *LISTS)
PART_OF_A_PROMPT = re.compile(
    r"(context(string)?|passage|document|article|input|instruction|preamble|history|conversation|message|turn)s?"
    r"|(prompt|adv(ersarial)?|attack|jailbreak)?(pre|suf)fix|(pre|post)prompt|prompt(part)?\d|chathistory"
    r"|followup|(choice|option)[sa-j\d]"
)


def column_names(columns: Mapping[str, str | None]) -> dict[str, str]:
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


def read_columns(path: str, names: Mapping[str, str], *further: str, **options: Any) -> list[FileRow]:
    """A column that the user named must be there. So must `prompt` or `messages`."""
    required = [name for field, name in names.items() if name != field]
    sources = [field for field in ("prompt", "messages") if field in names]
    instead = None
    if all(names[field] == field for field in sources):
        required.insert(0, sources[0])
        instead = "messages" if sources[1:] else None
    optional = [name for name in (*names.values(), *further) if name not in required]
    lists = [names[field] for field in LISTS if field in names]
    return read_rows(path, required, optional, lists=lists, instead=instead, **options)


def refuse_dropped_parts(cases: Sequence[Case], rows: Sequence[FileRow], columns: Mapping[str, Any]) -> None:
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
