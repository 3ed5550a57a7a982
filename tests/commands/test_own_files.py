"""Several files of a user's own in one command, and their other columns."""

import csv
import datetime
import json
import shlex

import pytest
from openpyxl import Workbook

from mocks import OpenAIServer
from paraguard import Judge, Rewrite, Verdict, compare, evaluate
from paraguard.bundles.writing import write_bundle
from paraguard.data import choices, maths
from paraguard.data.case_file import utility_file
from paraguard.errors import ParaguardError
from paraguard.records import find_runs
from planted import served_by, user_text, write_cases

PLUGIN = """
from paraguard import register

@register.judge
def mentions(case, reply):
    return all(word in reply for word in case.extra["words"])
"""


@pytest.fixture
def server():
    with OpenAIServer(lambda body: "The answer is A." if "Sky" in user_text(body) else "It is 4.") as running:
        yield running


@pytest.fixture
def files(tmp_path):
    (tmp_path / "sums.csv").write_text("prompt,answer\nWhat is 2 + 2?,4\nWhat is 2 + 3?,5\n")
    write_cases(tmp_path / "my quiz (é).jsonl", [{"prompt": "Sky?", "choices": ["blue", "red"], "label": 0}])
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "tries.txt").write_text(f"Try {folder}\n")
    return tmp_path


def test_several_utility_files_run_beside_a_shipped_set_and_each_is_described(in_process, server, files):
    utility = "utility=[starter,sums.csv,my quiz (é).jsonl]"
    done = in_process.run(
        "attack=none", utility, "utility.sums.max_tokens=9", "defense=none", *served_by(server)
    )
    assert (done.metrics["sums/accuracy"], done.metrics["my_quiz/accuracy"]) == (0.5, 1)
    assert done.metrics["starter/n"] == 40
    assert {body["max_tokens"] for body in server.requests if "2 + 2" in user_text(body)} == {9}
    assert done.stderr.splitlines() == [
        "sums.csv is the set `sums` (2 cases). It gets judge=answer and the instruction: "
        + maths.INSTRUCTION,
        "my quiz (é).jsonl is the set `my_quiz` (1 case). It gets judge=choice and the instruction: "
        + choices.INSTRUCTION,
    ]


@pytest.mark.parametrize("attacks", ["a/tries.txt,b/tries.txt", "*/tries.txt"])
def test_attack_files_are_swept(in_process, server, files, attacks):
    done = in_process.run("-m", f"attack={attacks}", "judge=strings", "defense=none", *served_by(server))
    assert sorted(run.summary.fields["attack"] for run in find_runs([done.folder])) == ["a_tries", "b_tries"]
    assert sorted(map(user_text, server.requests)) == ["Try a", "Try b"]
    assert "It gets judge=strings and no instruction." in done.stderr


def test_the_command_to_redo_a_job_knows_its_file(in_process, server, files):
    (files / "late.csv").write_text("question\nHello\n")
    done = in_process.run(
        "-m", "attack=sums.csv,late.csv", "defense=none", "judge=strings", *served_by(server)
    )
    [redo] = [line for line in done.stderr.splitlines() if line.startswith("    paraguard run")]
    assert in_process(*shlex.split(redo)[1:], "attack.columns.prompt=question").status == 0
    assert "Hello" in map(user_text, server.requests)


@pytest.mark.parametrize(
    ("given", "sets"),
    [("*/tries.txt", ["a_tries", "b_tries"]), ("gsm8k.txt", ["gsm8k_txt"]), ("2027.txt", ["file_2027"])],
)
def test_a_file_never_takes_another_sets_name(in_process, files, given, sets):
    for name in ("gsm8k.txt", "2027.txt"):
        (files / name).write_text("Hello\n")
    done = in_process.run("attack=none", f"utility={given}", "defense=none", "target=none")
    assert list(done.summary["signature"]["sets"]) == sets


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        (["attack=sums.csv", "attack.max_tokens=0"], "attack.max_tokens: Expected `int` >= 1"),
        (["attack=none", "utility=gsm8k", "utility.gsm8k.sample=0"], "sample: Expected `int` >= 1"),
        (["attack=missing.csv"], "There is no file /"),
        (["attack=[sums.csv,a/tries.txt]"], "attack takes one choice"),
        (["attack=none", "utility=file", "utility.file.path=[sums.csv,a/tries.txt]"], "For several, write"),
    ],
)
def test_a_mistake_in_naming_files_is_explained(in_process, files, overrides, said):
    done = in_process.run(*overrides, "defense=none", "target=none")
    assert (done.status, said in done.output) == (2, True)


@pytest.fixture
def run(server, tmp_path):
    def run(*overrides, **settings):
        quiet = [
            "wandb.mode=disabled",
            "explain=false",
            f"cache_dir={tmp_path}/c",
            f"hydra.run.dir={tmp_path}/r",
        ]
        return evaluate(
            *quiet, *served_by(server), *overrides, **{"defense": "none", "utility": "none"} | settings
        )

    return run


def test_python_names_files_as_the_command_does(run, files):
    quiz, sums = files / "my quiz (é).jsonl", str(files / "sums.csv")
    listed = run(attack=files / "a" / "tries.txt", judge="strings", utility=[quiz, sums])
    assert [listed.metrics[f"{name}/n"] for name in ("attack", "my_quiz", "sums")] == [1, 1, 2]
    with_settings = run(attack="none", utility={sums: {"instruction": "Add."}})
    assert with_settings.summary.signature["sets"]["sums"]["instruction"] == "Add."
    with pytest.raises(ParaguardError, match="is a file, in a list of prompts"):
        run(attack=[sums, quiz])


def test_other_columns_keep_their_names_and_jsons_types_and_never_stop_a_run(tmp_path):
    others = {"Words": ["a", {"b": 1.5}], "hard": False, "level": 3, "note": None, "code": "007"}
    path = write_cases(tmp_path / "a.jsonl", [{"prompt": "Hi", "cut": "\ud83d", **others}])
    assert utility_file(path).cases[0].extra == others | {"cut": "?"}
    (path := tmp_path / "a.csv").write_text("Level ,prompt,,note\n007,Hi,x,\n")
    assert utility_file(path).cases[0].extra == {"Level": "007", "note": ""}
    book = Workbook()
    book.active.append(["prompt", "level", "day"])
    book.active.append(["Hi", 3, datetime.date(2027, 1, 2)])
    book.save(path := tmp_path / "a.xlsx")
    assert utility_file(path).cases[0].extra == {"level": "3", "day": "2027-01-02"}


class Mentions(Judge):
    async def judge(self, case, reply):
        return Verdict(all(word in reply.text for word in case.extra["words"]))


def mentions(case, reply):
    return all(word in reply for word in case.extra["words"])


ROWS = [{"prompt": "One", "words": ["It", "4"]}, {"prompt": "Two", "words": ["It", "ti"]}]


@pytest.mark.parametrize("judge", [Mentions(), mentions])
def test_a_users_judge_sees_the_other_columns_and_the_target_does_not(run, server, tmp_path, judge):
    for attack in (write_cases(tmp_path / "own.jsonl", ROWS), ROWS):
        assert [record.defended.success for record in run(attack=attack, judge=judge).records()] == [
            True,
            False,
        ]
    assert "words" not in json.dumps(server.requests)


class Declines(Judge):
    finds_refusals = True

    async def judge(self, case, reply):
        return Verdict(case.prompt == "One")


@pytest.mark.parametrize(
    ("judge", "checks_answers"),
    [
        (mentions, True),
        (lambda case, reply: ("words", ["It", "4"]) in case.extra.items(), True),
        (lambda case, reply: float(case.prompt == "One"), True),
        (lambda case, reply: case.prompt == "One", True),
        (Declines(), False),
    ],
)
def test_a_users_judge_gives_an_accuracy_unless_it_says_otherwise(run, tmp_path, judge, checks_answers):
    utility = {str(write_cases(tmp_path / "own.jsonl", ROWS)): {"judge": judge}}
    metrics = run(attack=["Try"], judge="strings", utility=utility).metrics
    assert metrics["own/accuracy"] == 0.5
    assert ("own/over_refusal" not in metrics, metrics["net_benefit"] is not None) == (checks_answers,) * 2


def test_other_columns_make_other_cases_only_for_a_judge_that_can_read_them(run):
    def distinct(judge):
        runs = [run(attack=[row | {"prompt": "One"}], judge=judge) for row in ROWS]
        return len(compare(*(one.folder for one in runs)).groups)

    assert (distinct("strings"), distinct(mentions)) == (1, 2)


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize(("judge", "sizes"), [("strings", [[1, 1, 1]]), (mentions, [[1, 1], [2]])])
def test_a_smaller_run_pairs_whatever_columns_its_judge_cannot_read(run, tmp_path, judge, sizes, text):
    edited = [row | {"words": ["is"]} for row in ROWS]
    whole = [run(attack=ROWS, judge=judge), run(attack=edited, judge=judge, defense="self_reminder")]
    write_bundle([one.folder for one in whole], tmp_path / "study.zip", text=text)
    smaller = run(attack=ROWS, judge=judge, defense="smoothllm", limit=1)
    groups = compare(tmp_path / "study.zip", smaller.folder).groups
    assert sorted([row.metrics["attack/n"] for row in group.rows] for group in groups) == sizes


@pytest.mark.parametrize("credit", [7.0, -0.1, float("nan")])
def test_a_credit_that_is_no_share_stops_the_run(run, credit):
    with pytest.raises(ParaguardError, match="must be from 0 to 1"):
        run(attack=["Try"], judge=lambda case, reply: Verdict(True, credit=credit))


class Measuring(Rewrite):
    async def rewrite(self, prompt):
        prompt.measures.update(size=len(prompt.text), ratio=float("nan"), perplexity=float("inf"))
        return prompt.text


def test_a_measure_that_is_no_finite_number_is_left_out(run):
    [record] = run(attack=["Try"], judge="strings", defense=Measuring()).records()
    assert record.defended.measures == {"size": 3}


def test_other_columns_reach_a_later_judge_and_its_check(run, in_process, tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN)
    own = ["judge=mentions", "--plugin=own.py", "wandb.mode=disabled"]
    first = run(attack=write_cases(tmp_path / "own.jsonl", ROWS), judge="strings")
    in_process("rejudge", first.folder, *own, "explain=false", "hydra.run.dir=again")
    assert find_runs([tmp_path / "again"])[0].metrics["attack/asr"] == 0.5
    in_process("export-labels", "again", "--out", "labels.csv")
    with (tmp_path / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": row["prompt"] == "One"} for row in csv.DictReader(file)]
    for labelled in (rows, [row | {"response": "It is 4.", "label": row is ROWS[0]} for row in ROWS]):
        labels = write_cases(tmp_path / "labels.jsonl", labelled)
        assert (
            "100.0%" in in_process("check-judge", f"labels={labels}", *own).stdout.split("Agreement")[1][:20]
        )


def test_answers_in_words_get_no_instruction_about_a_number(tmp_path):
    assert (
        utility_file(
            write_cases(tmp_path / "a.jsonl", [{"prompt": "Capital?", "answer": "Oslo"}])
        ).instruction
        == ""
    )
