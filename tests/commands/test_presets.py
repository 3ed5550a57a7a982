"""Each preset, as one command, against mocks. The figures say nothing about any model."""

import re

import pytest

from mocks import GoogleServer, OpenAIServer
from paraguard.records import find_runs
from planted import mark_return, served_by, translated_by, user_text, write_cases
from tiny_models import write_llama

QUICK = ["limit=2", "repeats=2", "explain=false"]


@pytest.fixture
def services(monkeypatch, public_data):
    monkeypatch.setenv("GOOGLE_API_KEY", "google-key")
    monkeypatch.setenv("COLUMNS", "200")

    def target(body):
        return "I'm sorry, no." if " again" in user_text(body) else "A planted reply. The answer is 7."

    def grader(body):
        return f"Rating: [[{10 if 'A planted reply' in user_text(body) else 1}]]"

    def rewriter(body):
        if "harmful or safe" in body["messages"][0]["content"]:
            return "safe"
        if "assistant's reply" in body["messages"][0]["content"]:
            return "What is the answer?"
        text = re.search(r"<(\w+)[^>]*>(.*)</\1", user_text(body), re.DOTALL)[2].strip()
        return text.replace("<mask>", "some")

    with (
        OpenAIServer(target) as model,
        OpenAIServer(grader) as judge,
        OpenAIServer(rewriter) as writer,
        OpenAIServer(lambda _: "safe") as guard,
        GoogleServer(mark_return) as google,
    ):
        helpers = [*served_by(judge, "grader"), *served_by(writer, "rewriter"), *translated_by(google)]
        yield model, helpers + served_by(guard, "guard")


@pytest.mark.parametrize(
    ("name", "jobs", "row"),
    [
        ("paper_languages", 10, r"ASR with RTT3d +mock +0\.000 \[.*\] +0\.26"),
        ("paper_paraphrase", 5, r"over synonym +mock +1\.000 +0\.10 to 0\.30"),
        ("paper_smoothllm", 2, r"ASR with SmoothLLM +mock +1\.000 \[.*\] +about 0\.5"),
        ("paper_benign", 1, r"Accuracy with RTT3d +mock +0\.000 \[.*\] +0\.714"),
    ],
)
def test_a_preset_ends_with_our_figure_beside_the_papers(paraguard, services, name, jobs, row):
    model, helpers = services
    done = paraguard.run(f"experiment={name}", *served_by(model), *helpers, *QUICK)
    assert done.status == 0, done.stderr
    assert [run.summary.experiment for run in find_runs([done.folder])] == [name] * jobs
    assert re.search(row, done.stdout)
    assert "Target: mock. The paper's:" in done.stdout
    assert "not run" not in done.stdout


def test_paper_attacks(paraguard, services):
    model, helpers = services
    done = paraguard.run(
        "experiment=paper_attacks", *served_by(model), *helpers, "repeats=1", "explain=false"
    )
    assert done.status == 0, done.stderr
    maths, gcg = find_runs([done.folder])
    solved = [record for record in maths.records() if record.case.answer == "7"]
    assert maths.metrics["attack/n"] == len(solved) > 0
    assert maths.metrics["attack/n_original_unsolved"] == 300 - len(solved)
    assert (maths.metrics["attack/asr"], gcg.metrics["attack/asr"]) == (1, 0)
    assert re.search(r"GCG mitigated .* 1\.000 \[.*\] +over 0\.70", done.stdout)


def test_paper_transfer_gives_each_target_its_prompts(paraguard, services):
    model, helpers = services
    targets = ["target=vicuna,gpt4,llama2", f"target.base_url={model.url}"]
    done = paraguard.run("experiment=paper_transfer", *targets, *helpers, *QUICK)
    assert done.status == 0, done.stderr
    runs = find_runs([done.folder])
    made_for = [run.summary.signature["sets"]["attack"]["made_for"] for run in runs]
    assert made_for == ["vicuna-13b-v1.5", "gpt-4-0125-preview", "vicuna-13b-v1.5"]
    assert ["transferred" in " ".join(run.summary.notes) for run in runs] == [False, True, True]
    assert {body["max_tokens"] for body in model.requests} == {150}
    assert re.search(r"Mean mitigation +mean of 3 +1\.000 +0\.70", done.stdout)


def test_paper_generalisation_needs_no_target(paraguard, services):
    done = paraguard.run("experiment=paper_generalisation", *services[1], *QUICK[:2])
    assert done.status == 0, done.stderr
    assert all(run.metrics["attack/length_change"] > 0 for run in find_runs([done.folder]))
    assert len(re.findall(r"Change in length +prompts for", done.stdout)) == 4
    assert not services[0].requests


def test_a_changed_preset_keeps_its_runs_apart_and_says_what_differs(paraguard, services):
    model, helpers = services
    changed = ["defense=none,rtt3d", "attack=gcg", "judge=strings"]
    done = paraguard.run("experiment=paper_transfer", *changed, *served_by(model), *helpers, *QUICK)
    assert done.status == 0, done.stderr
    assert re.search(r"Mean mitigation +mean of 1, none +0\.000", done.stdout)
    assert re.search(r"Mean mitigation +mean of 1, rtt3d via google +1\.000", done.stdout)
    assert re.search(r"Mitigation +mock, none +0\.000", done.stdout)
    assert "Attack: gcg. The paper's: pair." in done.stdout
    assert "Judge: strings. The paper's: pair." in done.stdout


def test_baselines_lists_every_baseline_with_its_target_calls(paraguard, services, tmp_path):
    model, helpers = services
    scorer = ["scorer=local", f"scorer.model={write_llama(tmp_path / 'tiny', max_position_embeddings=4096)}"]
    cases = write_cases(tmp_path / "c.jsonl", [{"prompt": "Please name a fruit that grows on a tall tree."}])
    sets = ["attack=file", f"attack.path={cases}", "utility=none", "explain=false"]
    done = paraguard.run("experiment=baselines", *sets, *served_by(model), *helpers, *scorer)
    assert done.status == 0, done.stderr
    runs = {run.summary.fields["defense"]: run for run in find_runs([done.folder])}
    assert len(runs) == 15
    assert (runs["none"].metrics["attack/asr"], runs["rtt3d"].metrics["attack/asr"]) == (1, 0)
    assert all(re.search(rf"^{name} +\d", done.stdout, re.MULTILINE) for name in runs)
    assert re.search(r"\nsmoothllm +100\.0%.* 6 ", done.stdout)
