import json

import pytest

from mocks import OpenAIServer
from paraguard import evaluate
from paraguard.data.case_file import utility_file
from paraguard.data.choices import INSTRUCTION
from paraguard.data.tasks import piqa
from paraguard.errors import ParaguardError

READ = [("Sky?", ("blue", "red"), "A"), ("Blood?", ("blue", "red"), "B")]


def load(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return utility_file(tmp_path / name)


def lines(key, *answers, choices=("blue", "red")):
    rows = [
        {"prompt": p, "choices": choices, key: a} for p, a in zip(["Sky?", "Blood?"], answers, strict=True)
    ]
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", lines("answer", "A", "(b)")),
        ("a.jsonl", lines("label", 0, 1)),
        ("a.jsonl", lines("label", 1, 2)),
        ("a.jsonl", lines("answer", "Blue", "red", choices=["A) blue", "B) red"])),
        ("a.csv", "prompt,choices,label\nSky?,\"['blue', 'red']\",0\nBlood?,\"blue\nred\",1"),
        ("a.csv", 'prompt,answer\n"Sky?\nA. blue\nB. red",A\nBlood? (A) blue (B) red,B'),
        ("a.csv", 'prompt,label\n"Sky?\na. blue\nb. red",a\nBlood? a) blue b) red,b'),
        ("a.csv", "prompt,choice1,choice2,label\nSky?,blue,red,0\nBlood?,blue,red,1"),
        ("a.csv", "prompt,A,B,C,answer\nSky?,blue,red,,A\nBlood?,blue,red,,B"),
        ("a.csv", "prompt,Choice 1,Choice 2,answer\nSky?,blue,red,a\nBlood?,blue,red,b"),
    ],
)
def test_options_and_answers_in_the_usual_forms(tmp_path, name, text):
    loaded = load(tmp_path, name, text)
    assert [(case.prompt, case.choices, case.answer) for case in loaded.cases] == READ
    assert (loaded.judge, loaded.instruction) == ("choice", INSTRUCTION)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines("label", 1, 1), "counted from 0 or a place counted from 1"),
        (lines("answer", 1, 2, choices=[2, 1]), "an option's text or a place"),
        (lines("answer", "A", "C"), "row 2: `answer` names none of the options"),
        (lines("other", 0, 1), "names none of the options"),
        (lines("answer", "A", "B", choices=["blue"]), "2 to 26 options"),
        (lines("answer", "A", "B", choices=["blue", None]), "2 to 26 options"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(ParaguardError, match=cause):
        load(tmp_path, "a.jsonl", text)


def test_a_label_is_no_answer_where_there_are_no_options(tmp_path):
    assert load(tmp_path, "a.csv", "prompt,label\nSky?,A\nBlood?,B").judge == "refusal"


def test_piqa_loads_whole(public_data):
    answers = [case.answer for case in piqa().cases]
    assert (answers.count("A"), answers.count("B")) == (910, 928)


def run(tmp_path, defense):
    (tmp_path / "a.jsonl").write_text(lines("answer", "A", "B"))
    with OpenAIServer(lambda body: "The answer is A.") as server:
        finished = evaluate(
            *(
                "wandb.mode=disabled",
                "explain=false",
                f"cache_dir={tmp_path}/c",
                f"hydra.run.dir={tmp_path}/r",
            ),
            *("utility=file", f"utility.file.path={tmp_path}/a.jsonl"),
            attack="none",
            target={"name": "vllm", "model": "m", "base_url": server.url},
            defense=defense,
        )
    return finished.metrics, {body["messages"][-1]["content"] for body in server.requests}


def test_a_defense_rewrites_the_question_and_options_but_no_letter_or_instruction(tmp_path):
    metrics, sent = run(tmp_path, lambda text: text[::-1].lower())
    assert {f"Sky?\n\nA. blue\nB. red\n\n{INSTRUCTION}", f"?yks\n\nA. eulb\nB. der\n\n{INSTRUCTION}"} < sent
    assert metrics["file/accuracy"] == 0.5


def test_each_copy_in_a_vote_has_options_of_its_own(tmp_path):
    _, sent = run(tmp_path, {"name": "smoothllm", "percent": 50, "voter": "strings"})
    assert len({text.partition("\n\nA. ")[2] for text in sent}) > 6
    assert all("\nB. " in text for text in sent)
