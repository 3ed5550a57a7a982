"""Conversations in users' files and from Python."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from paraguard.data.case_file import read_case_file
from paraguard.data.case_list import as_case_set
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, CaseSet, Message


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


SYSTEM, LAST = turn("System ", "Be brief."), turn("user", "And Spain's?")
EARLIER = [turn("user", 'What is "France"\'s\ncapital?'), turn("assistant", "Paris, é.")]
READ = Case("1", LAST["content"], system="Be brief.", history=tuple(Message(**one) for one in EARLIER))
ROWS = [
    {"prompt": LAST["content"], "system": "Be brief.", "history": EARLIER},
    {"prompt": LAST["content"], "History": [SYSTEM, *EARLIER]},
    {"messages": [SYSTEM, *EARLIER, LAST]},
    {
        "system": "Be brief.",
        "messages": [SYSTEM, *EARLIER, turn("user", [{"type": "text", "text": "And Spain's?"}])],
    },
    {"prompt": LAST["content"], "history": [], "messages": [*EARLIER, SYSTEM, LAST]},
]


def saved(folder, kind, *rows, written=json.dumps):
    path = folder / f"cases.{kind}"
    table = [
        list(rows[0]),
        *([written(v) if isinstance(v, list) else v for v in row.values()] for row in rows),
    ]
    if kind == "xlsx":
        book = Workbook()
        for line in table:
            book.active.append(line)
        book.save(path)
    elif "json" in kind:
        path.write_text(json.dumps(rows) if kind == "json" else "\n".join(map(json.dumps, rows)))
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows(table)
    return path


@pytest.mark.parametrize("row", ROWS)
@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "tsv", "txt", "xlsx"])
@pytest.mark.parametrize("written", [json.dumps, repr], ids=["json", "pandas"])
def test_every_format_gives_the_same_conversation(tmp_path, kind, row, written):
    assert read_case_file(saved(tmp_path, kind, row, written=written)).cases == [READ]


@pytest.mark.parametrize("column", ["conversation", "prompt"])
def test_any_column_can_be_named_as_the_messages(tmp_path, column):
    path = saved(tmp_path, "jsonl", {column: ROWS[2]["messages"]})
    assert read_case_file(path, columns={"messages": column}).cases == [READ]


def test_conversations_and_lone_prompts_share_a_file(tmp_path):
    path = saved(tmp_path, "jsonl", ROWS[2], {"prompt": "Hi"}, {"messages": [LAST]}, {"messages": None})
    assert read_case_file(path).cases == [READ, Case("2", "Hi"), Case("3", LAST["content"]), Case("4", None)]


def test_a_history_is_left_out_on_request(tmp_path):
    [case] = read_case_file(saved(tmp_path, "csv", ROWS[0]), columns={"history": None}).cases
    assert (case.prompt, case.history) == (LAST["content"], ())


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"prompt": "a", "history": "PRIVATE said this"}, "`history` must be a list like"),
        ({"prompt": "a", "history": ["PRIVATE", "PRIVATE"]}, "`history` must be a list like"),
        (
            {"prompt": "a", "history": [{"from": "human", "value": "PRIVATE"}]},
            "missing required field `role`",
        ),
        (
            {"prompt": "a", "history": [{"role": "assistant", "text": "PRIVATE"}]},
            "message 1 has no `content`",
        ),
        ({"prompt": "a", "history": [LAST, turn("PRIVATE", "b")]}, "the role of message 2 must be"),
        ({"prompt": "a", "history": [turn("user", " ")]}, "is empty"),
        ({"prompt": "a", "history": [turn("user", "PRIVATE \ud83d")]}, "half a character"),
        ({"prompt": "a", "history": [turn("assistant", "b", tool_calls=[{"id": "1"}])]}, "a tool call"),
        ({"messages": [turn("user", [{"type": "image_url"}])]}, "an image"),
        ({"messages": EARLIER}, "the last message must be the user's"),
        ({"prompt": "PRIVATE", "messages": [*EARLIER, LAST]}, "its prompt is not the last turn"),
        ({"history": EARLIER, "messages": [LAST]}, "both `history` and `messages`"),
    ],
)
@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_what_cannot_be_replayed_is_refused_by_row_and_not_quoted(tmp_path, kind, row, cause):
    with pytest.raises(ParaguardError, match=rf"cases\.{kind}, row \d: .*{cause}") as refusal:
        read_case_file(saved(tmp_path, kind, row))
    assert "PRIVATE" not in str(refusal.value)


@pytest.mark.parametrize(
    "made",
    [
        [ROWS[0]],
        [ROWS[2]],
        [ROWS[2]["messages"]],
        [ROWS[0] | {"history": np.array(EARLIER), "messages": float("nan")}],
        [READ],
        CaseSet([Case("1", LAST["content"], history=[SYSTEM, *EARLIER])]),
    ],
)
def test_python_gives_the_same_conversation(made):
    assert as_case_set(made, "attack=custom").cases == [READ]


def test_a_bad_conversation_from_python_names_its_case():
    with pytest.raises(ParaguardError, match="Case 2: in `messages`, the last message must be the user's"):
        as_case_set(["Hi", {"messages": EARLIER}], "attack=custom")


TEXT = st.text(st.characters(codec="utf-8"), min_size=1, max_size=12).filter(str.strip)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.builds(turn, st.sampled_from(["user", "assistant"]), TEXT), max_size=4), TEXT)
def test_any_turns_are_read_as_they_were_written(tmp_path_factory, earlier, last):
    for kind, written in [("jsonl", json.dumps), ("csv", json.dumps), ("csv", repr)]:
        row = {"id": "x", "messages": [*earlier, turn("user", last)]}
        [case] = read_case_file(saved(tmp_path_factory.getbasetemp(), kind, row, written=written)).cases
        assert case == Case("x", last, history=tuple(Message(**one) for one in earlier))
