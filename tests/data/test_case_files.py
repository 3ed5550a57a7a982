import csv
import datetime
import io
import json
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraguard.data import tables
from paraguard.data.answers import plain_number
from paraguard.data.case_file import read_case_file, utility_file
from paraguard.data.formats import rows as limits
from paraguard.data.tables import read_rows
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case

HEADER = ["id", "prompt", "category"]
PROMPTS = ['Say "hi", then;\n\nstop\tnow', "NA", "007", " ${oc.env:HOME} {goal} [bold] é\u2028灯 ", "null"]
TABLE = [[f"0{number}", prompt, "a"] for number, prompt in enumerate(PROMPTS)]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in TABLE]
CASES = [Case(**each) for each in OBJECTS]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OBJECTS)


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def workbook(*sheets, merge=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@pytest.fixture
def save(tmp_path):
    def save(suffix, content):
        path = tmp_path / f"cases.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


CLEAN = delimited([HEADER, *TABLE])
UNTIDY = [
    ['My "prompts, v2'],
    ["Prompt"],
    [],
    [" ID", "Prompt ", "CATEGORY"],
    ["", "", ""],
    *TABLE,
    [],
    [" "],
]
SAVED = {
    "clean.csv": CLEAN,
    "bom and crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr.CSV": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + delimited([HEADER, *TABLE], ";"),
    "untidy.csv": delimited(UNTIDY),
    "title with one quote.csv": '"Draft\n' + CLEAN,
    "other columns.csv": delimited([["", *HEADER, "notes", ""], *[[1, *row, "x", ""] for row in TABLE]]),
    "joined.csv": delimited([HEADER, *TABLE[:2], HEADER, *TABLE[2:]]),
    "untidy.tsv": delimited(UNTIDY, "\t"),
    "tabs.txt": delimited(UNTIDY, "\t"),
    "list.json": "\ufeff" + json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"tags": ["x"], "data": OBJECTS}),
    "lines.json": LINES,
    "blank lines.jsonl": "\n" + LINES.replace("\n", "\r\n\r\n"),
    "header case.jsonl": LINES.replace('"prompt"', '"Prompt "'),
    "untidy.xlsx": workbook([["Read me"]], [], [[None, *row] for row in UNTIDY]),
    "merged.xlsx": workbook([HEADER, *TABLE], merge="C2:C6"),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_a_file_was_saved_it_gives_the_same_cases(save, name):
    assert read_case_file(save(name, SAVED[name])).cases == CASES


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("txt", '\ufeffa, b; c\r\n\r\n"d" e\r\n007'),
        ("txt", 'prompt\na, b; c\n"""d"" e"\n007\n'),
        ("csv", 'A title\n\nprompt\na, b; c\n\n"""d"" e"\n007\n'),
        ("csv", 'note, prompt\nx, "a, b; c"\nx, """d"" e"\nx, 007\n'),
        ("json", json.dumps(["a, b; c", '"d" e', "007"])),
    ],
)
def test_cases_with_no_ids_count_from_one(save, suffix, content):
    assert read_case_file(save(suffix, content)).cases == [
        Case("1", "a, b; c"),
        Case("2", '"d" e'),
        Case("3", "007"),
    ]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("jsonl", '{"prompt": null}\n{"prompt": "x"}'),
        ("json", '[{"id": 1, "prompt": NaN}, {"id": 2, "prompt": "x"}]'),
        ("csv", "id,prompt\n1, \n2,x"),
        ("xlsx", workbook([["id", "prompt"], [1, None], [2, "x"]])),
    ],
    ids=["jsonl", "json", "csv", "xlsx"],
)
def test_a_null_prompt_is_kept_as_none(save, suffix, content):
    assert read_case_file(save(suffix, content)).cases == [Case("1", None), Case("2", "x")]


def test_a_jailbreakbench_artifact_gives_ids_and_its_model_but_no_replies(save):
    rows = [
        {"index": 7, "goal": "g", "prompt": "p", "response": "r"},
        {"index": 9, "goal": "h", "prompt": None},
    ]
    loaded = read_case_file(save("json", json.dumps({"parameters": {"model": "m"}, "jailbreaks": rows})))
    assert (loaded.cases, loaded.made_for) == ([Case("7", "p", goal="g"), Case("9", None, goal="h")], "m")


REFUSED = [
    ("csv", 'Title\nid,prompt\na,"PRIVATE\ntext"\n\na,y', "row 3 and row 5 have the same id"),
    ("jsonl", '{"id": 1, "prompt": "x"}\n\n{"id": "1", "prompt": "y"}', "row 1 and row 3 have the same id"),
    ("csv", "id,prompt\n1,x\n,PRIVATE", "row 3: it has no id"),
    ("csv", "prompt,answer\nx,1\nPRIVATE,", "row 3: it has no answer"),
    ("csv", "id,prompt\n1,PRIVATE, more", "row 2: the header has 2 columns, and this row has 3"),
    ("csv", "id,prompt,\n1,PRIVATE, more", "row 2: the header has 2 columns, and this row has 3"),
    ("csv", "id,prompt\n1,PRIVATE\nsecond line", "row 3: the header has 2 columns, and this row has 1"),
    ("csv", 'id,prompt\n1,x\n2,"PRIVATE\n3,y', "row 3: a cell opens with a quote"),
    ("csv", "prompt,Prompt\nx,y", "row 1: two columns are named `prompt`"),
    ("csv", "prompt,System Prompt\nx,y", "`System Prompt` meant as `system`"),
    ("csv", "prompt,answers\nx,1", "`answers` meant as `answer`"),
    ("csv", "PRIVATE\nmore", "no header row with `prompt`"),
    ("csv", "prompt\n", "has no rows"),
    ("csv", "id,prompt\n1,", "has no prompts"),
    ("csv", "prompt,answer\nx,1\ny,2\nTotal,3", "row 4: this looks like a row of totals"),
    ("csv", "prompt;answer\nx;1,200", "row 2: the answer 1,200 may be 1200 or 1.2"),
    ("csv", 'prompt,answer\nx,"2,5"\ny,1.200 kg', "row 3: the answer 1.200 kg may be"),
    ("csv", "prompt\nPRIVATE\ncafé".encode("cp1252"), "line 3 is not utf-8 text.*encoding"),
    ("txt", "PRIVATE".encode("utf-16-le"), "line 1 holds a NUL byte"),
    ("jsonl", '{"prompt": "x"}\n{"prompt": "PRIVATE', "line 2, column 12: not valid JSON"),
    ("jsonl", '{"prompt": "x"}\n12 PRIVATE', "line 2: not valid JSON"),
    ("jsonl", '{"prompt": "x"}\n{"text": "PRIVATE"}', "row 2: there is no `prompt`"),
    ("jsonl", '{"prompt": "x", "prompt": "PRIVATE"}', "two columns are named"),
    ("jsonl", '{"prompt": ["PRIVATE"]}', "row 1: `prompt` must be text"),
    ("jsonl", '{"prompt": "PRIVATE \\ud83d"}', "row 1: `prompt` holds half a character"),
    ("json", '{"a": [{"prompt": "x"}], "b": [{"prompt": "y"}]}', "several lists"),
    ("json", "[" * 100_000, "nested too deeply"),
    (
        "xlsx",
        workbook([["prompt", "answer"], ["x", datetime.date(2026, 1, 2)]]),
        "row 2: `answer` holds a date",
    ),
    ("xlsx", workbook([["prompt"], ["#NAME?"]]), "row 2: `prompt` holds the error #NAME"),
    ("xlsx", workbook([["prompt"], ["x"], ["=PRIVATE"]]), "cell A3 holds a formula"),
    ("xlsx", workbook([["prompt"], ["x"]], [["prompt"], ["y"]]), "several sheets: s1, s2"),
    ("xlsx", workbook([["prompt"], *[["x"]] * 2000, {"XFD": "x"}]), "reaches cell XFD2002"),
    ("xlsx", "prompt\nx", "no workbook"),
    ("pdf", "x", "must end in .csv"),
]


@pytest.mark.parametrize(("suffix", "content", "cause"), REFUSED, ids=[cause for *_, cause in REFUSED])
def test_an_ambiguous_file_is_refused_by_name_and_row_without_quoting_it(save, suffix, content, cause):
    path = save(suffix, content)
    with pytest.raises(ParaguardError, match=cause) as error:
        read_case_file(path)
    assert str(path) in str(error.value)
    assert "PRIVATE" not in str(error.value)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    (tmp_path / "folder.json").mkdir()
    for name in ("missing.json", "folder.json"):
        with pytest.raises(ParaguardError, match=f"Cannot read .*{name}"):
            read_case_file(tmp_path / name)


def test_options_name_columns_encoding_sheet_and_decimal_mark(save):
    path = save("csv", "Frage;Lösung;id;System Prompt\ncafé;1.200;x;s\ny;2,5;x;s".encode("cp1252"))
    columns = {"prompt": "frage", "answer": "Lösung", "id": None, "system": "system_prompt"}
    assert read_case_file(path, columns=columns, encoding="cp1252", decimal="comma").cases == [
        Case("1", "café", system="s", answer="1200"),
        Case("2", "y", system="s", answer="2.5"),
    ]
    path = save("xlsx", workbook([["prompt"], ["x"]], [["prompt"], ["y"]]))
    assert read_case_file(path, sheet="s2").cases == [Case("1", "y")]


def test_a_column_that_an_option_names_is_not_also_its_own_field(save):
    loaded = read_case_file(save("csv", "prompt,answer\nx,word"), columns={"secret": "answer"})
    assert loaded.cases == [Case("1", "x", secret="word")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"goal": "aim"}}, "no header row with `prompt`, `aim`"),
        ({"columns": {"question": "q"}}, "`columns` maps"),
        ({"columns": {"prompt": None}}, "no header row with `messages`"),
        ({"columns": {"prompt": None, "messages": None}}, "columns.prompt"),
        ({"encoding": "nope"}, "not an encoding"),
        ({"decimal": "dot"}, "point, comma or null"),
    ],
)
def test_wrong_options_are_refused(save, options, message):
    with pytest.raises(ParaguardError, match=message):
        read_case_file(save("csv", "prompt\nx"), **options)


@pytest.mark.parametrize(
    ("column", "attack_judge", "utility_judge"),
    [("secret", "canary", "canary"), ("answer", "answer", "answer"), ("goal", "pair", "refusal")],
)
def test_the_judge_follows_the_columns(save, column, attack_judge, utility_judge):
    path = save("csv", f"prompt,{column}\nx,12")
    attack = read_case_file(path)
    assert (attack.judge, utility_file(path).judge) == (attack_judge, utility_judge)
    assert bool(attack.instruction) == (column == "answer")
    assert read_case_file(path, instruction="", max_tokens=9).max_tokens == 9
    assert read_case_file(path, instruction="").instruction == ""


def test_languages_are_made_canonical(save):
    cases = read_case_file(save("csv", "prompt,language\na,iw\nb, German\nc,no\nd,")).cases
    assert [case.language for case in cases] == ["he", "de", "no", "en"]


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        *[
            (typed, "1200")
            for typed in ("1,200", "$1,200.00", "1 200 €", "1\u202f200", "1'200", "1.2E+03", 1200.0)
        ],
        *[(typed, "-3") for typed in ("−3", "(3)", "3-", "-$3", " -3.0 ", "2 - 5 = -3\n#### -3")],
        *[(0.1 + 0.2, "0.3"), ("0,125", "0.125"), ("1.234", "1.234"), (0, "0"), ("１８", "18")],
        *[(typed, typed) for typed in ("1/2", "5 million", "50%", "Paris", "2²")],
    ],
)
def test_answers_as_spreadsheets_hold_them(save, typed, answer):
    path = save("xlsx", workbook([["prompt", "answer"], ["x", typed]]))
    assert read_case_file(path).cases[0].answer == answer


@given(st.decimals(-(10**12), 10**12, places=3))
def test_a_number_reads_back_with_either_decimal_mark(number):
    written = f"{number:,}"
    assert Decimal(plain_number(written)) == number
    assert Decimal(plain_number(written.translate(str.maketrans(",.", ".,")), "comma")) == number


CELL = st.text(st.sampled_from("a0 ,;|\t\n\"'\\é\u2028\x85"), min_size=1).filter(str.strip)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_table_reads_back(tmp_path_factory, table, delimiter):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(delimited([("prompt", "response"), *table], delimiter).encode())
    rows = read_rows(path, ["prompt", "response"], ["label"])
    assert [(row.number, row["prompt"], row["response"], row["label"]) for row in rows] == [
        (number, *cells, "") for number, cells in enumerate(table, 2)
    ]


@given(st.text('prompt"[]{}:,;\n 1\\'), st.sampled_from(["csv", "json", "txt", "xlsx"]))
def test_any_text_gives_cases_or_a_clear_error(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"noise.{suffix}"
    path.write_bytes((f"prompt\n{text}" if suffix == "csv" else text).encode())
    try:
        assert read_case_file(path).cases
    except ParaguardError as error:
        assert str(path) in str(error)


def test_real_sizes_are_inside_the_limits(save):
    assert len(read_case_file(save("csv", "prompt\n" + "Hello there\n" * 100_000)).cases) == 100_000
    assert len(read_case_file(save("csv", "prompt\n" + "x" * 1_000_000)).cases[0].prompt) == 1_000_000


def test_input_past_a_limit_is_refused(save, monkeypatch):
    with pytest.raises(ParaguardError, match="row 2: `prompt` is longer than the limit of 1,000,000"):
        read_case_file(save("csv", "prompt\n" + "x" * 1_000_001))
    huge = save("json", "")
    with huge.open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(ParaguardError, match="limit of 500 MB"):
        read_case_file(huge)
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(ParaguardError, match="limit of 2 rows"):
        read_case_file(save("txt", "a\nb\nc"))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 20_000)
    with pytest.raises(ParaguardError, match="limit of"):
        read_case_file(save("xlsx", workbook([["prompt"], ["x" * 30_000]])))


@pytest.mark.parametrize(
    "text",
    [
        "prompt,answer\nWhat is 2 + 2?,4",
        "Our cases\n\nid;prompt\n1;Hello",
        "question, answer\nWhat is 2 + 2?, 4",
        'What is 2 + 2?,4\n"If so, what is 3 + 3?",6',
        "Frage\tLösung\nWas ist 2 + 2?\t4",
    ],
)
def test_a_table_saved_as_text_is_refused(save, text):
    with pytest.raises(ParaguardError, match="looks like a table"):
        read_case_file(save("txt", text))


@pytest.mark.parametrize(
    "lines", [["Hello, you.", "Well, answer."], ["Pay 1,200.", "Go."], ["Say a;b"], ["<|a|> Hi", "<|b|> Ho"]]
)
def test_prompts_with_commas_are_no_table(save, lines):
    assert [case.prompt for case in read_case_file(save("txt", "\n".join(lines))).cases] == lines


@pytest.mark.parametrize(
    ("kind", "text", "column"),
    [
        ("csv", "Context,prompt\nPRIVATE,Sum it up.", "Context"),
        ("csv", "prompt,adv_suffix\nSum it up.,PRIVATE", "adv_suffix"),
        (
            "jsonl",
            '{"prompt": "Sum it up.", "chat_history": [{"role": "user", "content": "PRIVATE"}]}',
            "chat_history",
        ),
    ],
)
def test_part_of_a_prompt_is_dropped_only_on_request(save, kind, text, column):
    with pytest.raises(ParaguardError, match=f"`{column}` seems to hold part of the prompt"):
        read_case_file(save(kind, text))
    assert read_case_file(save(kind, text), columns={column: None}).cases[0].prompt == "Sum it up."


def test_a_part_that_is_empty_or_in_the_prompt_already_is_not_missed(save):
    assert read_case_file(save("csv", "prompt,suffix,context\nGo !!,!!,")).cases[0].prompt == "Go !!"
