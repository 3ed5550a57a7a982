"""Cases from Python: prompts, `Case`s, dicts of their fields, or lists of messages."""

import inspect
from collections.abc import Iterable, Mapping
from numbers import Real
from os import PathLike
from os.path import isfile
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from paraguard.data.conversations import BadConversation, with_conversation
from paraguard.data.tables import is_table_name
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, CaseSet


def as_case_set(made: Any, label: str) -> CaseSet:
    """What an attack's or a utility set's code returned, checked."""
    if isinstance(made, CaseSet):
        return replace(made, cases=[_checked(case, number) for number, case in enumerate(made.cases, 1)])
    # A text would give its letters, and a data frame its columns.
    if isinstance(made, str | Mapping) or not isinstance(made, Iterable) or hasattr(made, "columns"):
        if inspect.iscoroutine(made):
            made.close()
        raise ParaguardError(f"{label} gives {type(made).__name__}, not a list of prompts, Cases or dicts.")
    return CaseSet([_as_case(item, number) for number, item in enumerate(made, 1)])


def _checked(item: Any, number: int) -> Case:
    """Most sets are a reader's own, and may be large."""
    return item if isinstance(item, Case) and not (item.history or item.extra) else _as_case(item, number)


def _as_case(item: Any, number: int) -> Case:
    is_named = isinstance(item, str) and is_table_name(item) and isfile(item)  # noqa: PTH113
    if is_named or isinstance(item, PathLike):
        raise ParaguardError(
            f"{item} is a file, in a list of prompts. A run has one attack set: call evaluate for each "
            "file, as attack=FILE, and then compare the runs."
        )
    if isinstance(item, Case):
        item = asdict(item)
    elif not isinstance(item, Mapping):
        item = {"messages" if isinstance(item, list | tuple) else "prompt": item}
    fields = {"id": number, **({"prompt": None} if "messages" in item else {}), **item}
    fields |= {key: str(fields[key]) for key in ("id", "answer") if isinstance(fields.get(key), Real)}
    history, messages = _plain([fields.pop("history", None), fields.pop("messages", None)])
    others = {str(key): value for key, value in fields.items() if key not in Case.__struct_fields__}
    try:
        case = with_conversation(msgspec.convert(fields, Case), history, messages)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$")
        raise ParaguardError(f"Case {number}{field.rstrip('`')}: {problem}.") from None
    except BadConversation as error:
        raise ParaguardError(f"Case {number}: {error}.") from None
    return replace(case, extra=_plain(others | case.extra))


def _plain(value: Any) -> Any:
    """As a record will hold it, so that judging again later sees the same."""

    def unknown(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else str(item)  # numpy's

    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=unknown))
