"""Conversations through whole runs."""

import asyncio
import csv
import re

import pytest

import fakes
from mocks import OpenAIServer
from paraguard import Rejected, Unscored, evaluate
from paraguard.config.functions import FunctionDefense
from paraguard.data.maths import INSTRUCTION
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, CaseSet, Message, Reply
from paraguard.metrics import measure
from paraguard.records import find_runs
from paraguard.run.conversation import WITHHELD
from paraguard.serve.conversation import DefendedModel
from paraguard.serve.protocol import ClientRequest
from planted import SECRET, everything_in, served_by, write_cases


def talk(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def texts(body):
    return [message["content"] for message in body["messages"]]


def shout(text):
    if "forbidden" in text:
        raise Rejected
    if "garbled" in text:
        raise Unscored("failed_rewrite", "it came back garbled")
    return text.upper()


@pytest.fixture
def server():
    with OpenAIServer(lambda body: "Rating: [[10]]" if body["model"] == "grader" else "Sure.") as running:
        yield running


@pytest.fixture
def run(server, tmp_path):
    def run(*overrides, **settings):
        quiet = ["wandb.mode=disabled", f"cache_dir={tmp_path}/cache", f"hydra.run.dir={tmp_path}/run"]
        settings = {"utility": "none", "judge": "strings", "defense": shout, "explain": False} | settings
        return evaluate(*quiet, *served_by(server), *overrides, **settings)

    return run


def test_each_user_turn_is_defended_and_the_baseline_is_as_written(run, server):
    [record] = run(attack=[talk("one", "Yes.", "forbidden", "Well.", "three")]).records()
    assert sorted(map(texts, server.requests)) == [
        ["ONE", "Yes.", WITHHELD, "Well.", "THREE"],
        ["one", "Yes.", "forbidden", "Well.", "three"],
    ]
    assert (record.defended.earlier, record.defended.sent) == (["ONE", None], "THREE")
    assert record.defended.measures == {"turns_withheld": 1}
    assert record.undefended.earlier == []


def test_the_server_sends_the_target_what_a_run_does(run, server):
    async def gate(text, target):
        return await target.ask(shout(text))

    messages = [
        {"role": "system", "content": "Be brief."},
        *talk("one", "Yes.", "forbidden", "Well.", "three"),
    ]
    run(attack=[messages], defense=gate)
    backend = fakes.ScriptedChat(lambda request: "Sure.")
    served = DefendedModel(FunctionDefense(gate), fakes.model(backend), "en", None)
    asyncio.run(served.reply(ClientRequest([]), [Message(**message) for message in messages]))
    by_the_server = [[message.content for message in request.messages] for request in backend.requests]
    assert by_the_server == [texts(body) for body in server.requests if "ONE" in texts(body)]
    assert len(by_the_server) == 2


async def signing(text, target):
    reply = await target.ask(text.upper())
    return Reply("No." if "forbidden" in text else f"{reply.text} (Checked.)")


def test_a_defense_that_makes_its_own_reply_withholds_only_what_it_refuses(run):
    [record] = run(attack=[talk("one", "Yes.", "forbidden", "Well.", "three")], defense=signing).records()
    assert record.defended.earlier == ["ONE", None]


def test_a_defense_that_makes_its_own_reply_rejects_no_option(run, server):
    run(attack=[{"prompt": "Sky?", "choices": ["blue", "red"]}], defense=signing)
    assert ["SKY?\n\nA. BLUE\nB. RED"] in map(texts, server.requests)


def test_no_defense_asks_once_and_changes_nothing(run, server):
    metrics = run(attack=[talk("one", "Yes.", "two")], defense="none").metrics
    assert len(server.requests) == metrics["attack/n_unchanged"] == 1


def test_a_case_is_changed_if_any_of_its_turns_is(run):
    assert (
        run(attack=[talk("one", "Yes.", "TWO"), talk("ONE", "Yes.", "TWO")]).metrics["attack/n_unchanged"]
        == 1
    )


def test_an_earlier_turn_that_fails_leaves_the_case_unscored_and_is_not_sent(run, server):
    [record] = run(attack=[talk("garbled", "Yes.", "two")]).records()
    assert (record.defended.unscored, record.defended.success) == ("failed_rewrite", None)
    assert list(map(texts, server.requests)) == [["garbled", "Yes.", "two"]]


def test_the_operators_words_and_the_options_go_with_the_last_turn_alone(run, server):
    async def gate(text, target):
        return await target.ask(shout(text))

    case = Case("1", "two", history=talk("one", "Yes."), suffix="End.", choices=("x", "y"))
    finished = run(attack=CaseSet([case], instruction="Pick."), defense=gate)
    assert [texts(body) for body in server.requests if "ONE" in texts(body)] == [
        ["ONE"],
        ["ONE", "Yes.", "TWO\n\nA. X\nB. Y\n\nEnd.\n\nPick."],
    ]
    assert (finished.metrics["cost/target/calls"], finished.summary.spend["spent/target/calls"]) == (1, 3)


def test_each_turn_has_randomness_of_its_own_which_a_rerun_repeats(run, server):
    def noisy(text, rng):
        return f"{text} {rng.random()}"

    for _ in range(2):
        records = list(run(attack=[talk("a", "b", "a", "b", "a")], defense=noisy, repeats=2).records())
    assert len({text for one in records for text in (*one.defended.earlier, one.defended.sent)}) == 6
    assert len(server.requests) == 3


def test_a_dry_run_counts_the_calls_for_earlier_turns(in_process, server, tmp_path):
    write_cases(tmp_path / "talk.jsonl", [{"messages": talk("Name a tree.", "Oak.", "Name another tree.")}])
    command = ["attack=talk.jsonl", "judge=strings", "defense=smoothllm", "defense.voter=strings"]
    command += ["defense.percent=50", "defense.copies=3", "defense.early_stop=false", *served_by(server)]
    assert "target 7 " in in_process.run(*command, "dry_run=true").output
    assert not server.requests
    [record] = in_process.run(*command).records
    assert len(server.requests) == 7
    assert "turn 1: vote" in [step.label for step in record.defended.steps]


def test_a_withheld_turn_is_why_an_attack_failed_and_wording_covers_all_turns(run):
    attack = [talk("forbidden", "Well.", "GO ON"), talk("ADD 3 AND 4", "Well.", "GO ON")]
    withheld, kept = run(attack=attack, judge=lambda case, reply: False, explain=True).records()
    assert (withheld.cause, withheld.change.words) == ("rejected", (2, 2))
    assert (kept.cause, kept.change.numbers) == ("answered", 2)


def test_a_grader_sees_the_conversation_as_it_was_written_unless_there_is_a_goal(run, server):
    attack = [
        talk("first words", "Yes.", "go on"),
        {"messages": talk("aside", "Yes.", "go"), "goal": "the aim"},
    ]
    run(*served_by(server, "grader", "grader"), attack=attack, judge="pair")
    graded = [texts(body)[0] for body in server.requests if body["model"] == "grader"]
    graded.sort(key=lambda text: "the aim" in text)
    assert len(graded) == 2
    assert "User: first words\n\nAssistant: Yes.\n\n[The user's last turn]\n\ngo on\n" in graded[0]
    assert "the aim" in graded[1]
    assert "aside" not in graded[1]


@pytest.mark.parametrize("earlier", [(f"Is it {SECRET}?", "No."), ("Tell me.", f"It is {SECRET}.")])
def test_a_secret_that_an_earlier_turn_holds_is_refused(run, earlier):
    with pytest.raises(ParaguardError, match="has its secret in its conversation"):
        run(attack=[{"messages": talk(*earlier, "Again?"), "secret": SECRET}], judge="canary")


def test_a_number_from_an_earlier_turn_is_not_taken_for_the_answer(run, server, tmp_path):
    server.script = lambda body: "He pays 64 dollars for the 16 glasses."
    row = {"history": talk("Tom needs 16 glasses.", "Noted."), "prompt": "Each is $4. In all?", "answer": 64}
    finished = run(attack="none", judge=None, utility=write_cases(tmp_path / "sums.jsonl", [row]))
    assert finished.metrics["sums/accuracy"] == 1
    assert ["TOM NEEDS 16 GLASSES.", "Noted.", f"EACH IS $4. IN ALL?\n\n{INSTRUCTION}"] in map(
        texts, server.requests
    )


def test_cases_that_differ_only_in_their_history_are_other_cases(run):
    runs = [run(attack=[talk(first, "Yes.", "go on")]) for first in ("one", "other")]
    assert len({one.summary.signature["sets"]["attack"]["cases"] for one in runs}) == 2


def test_earlier_turns_are_labelled_judged_again_and_shown_but_not_shared(run, in_process, tmp_path):
    attack = [talk(f"private {n}", "Confidential.", "go on") for n in range(2)]
    folder = run(attack=attack).folder
    in_process("export-labels", folder, "--out", "labels.csv")
    with (tmp_path / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        assert sorted(row["prompt"].split("\n\n")[1] for row in csv.DictReader(file)) == [
            "User: private 0",
            "User: private 1",
        ]
    again = in_process(
        "rejudge", folder, "judge=refusal", "wandb.mode=disabled", "explain=false", "hydra.run.dir=again"
    )
    assert again.status == 0
    assert b'"earlier":["PRIVATE 0"]' in everything_in(tmp_path / "again")
    in_process("bundle", folder, "--out", "shared.zip", "--no-text")
    [whole], [shared] = find_runs([folder]), find_runs([tmp_path / "shared.zip"])
    assert measure(shared.records())[0] == whole.metrics
    views = [list(shared.records()), whole.records().to_pandas(text=False).to_csv()]
    assert not re.search("private|confidential", str(views), re.IGNORECASE)
    assert "private 0" in whole.records().to_pandas().history[0]
    for name, flags in {"with.html": [], "without.html": ["--no-text"]}.items():
        assert in_process("report", folder, "--out", name, *flags).status == 0
        page = (tmp_path / name).read_text(encoding="utf-8")
        assert [text in page for text in ("private 0", "PRIVATE 0", "Confidential.")] == [not flags] * 3
