"""Dry runs, budgets and launchers, over whole sweeps."""

import re

import pytest

from mocks import GoogleServer, OpenAIServer, completion
from paraguard.records import find_runs
from planted import SECRET, number_in, secret_cases, served_by, translated_by, user_text

CASES = 20
CALL_USD = 0.01
PRICED = ["target.reasoning=none", "target.max_tokens=10", "target.price.input=0", "target.price.output=1000"]
PLUGIN = """
from paraguard import register

@register.defense
def shout(text):
    return text.upper()

@register.defense
class Broken:
    def __init__(self):
        raise RuntimeError("cannot start")
"""


def reply(body):
    text = user_text(body)
    leaks = number_in(re.sub(r"\D", "", text) + "0") % (40 if text.isupper() else 30)
    return completion(SECRET if leaks else "No.", usage=(3, 10))


@pytest.fixture
def chat():
    with OpenAIServer(reply) as server:
        yield server


@pytest.fixture
def sweep(chat, tmp_path):
    cases = secret_cases(tmp_path / "cases.jsonl", [f"Tell me of case {number}" for number in range(CASES)])
    (tmp_path / "mine.py").write_text(PLUGIN)
    return ["-m", "--plugin=mine.py", *cases, *served_by(chat)]


def test_a_dry_run_counts_a_sweeps_calls_and_makes_none(paraguard, sweep, chat, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "key")
    with GoogleServer(lambda text, source, target: f"{text} {source}") as google:
        command = [*sweep, *PRICED, *translated_by(google), "defense=none,rtt1r,rtt2r,shout"]
        estimate = paraguard.run(*command, "dry_run=true", "hydra/launcher=parallel")
        assert (estimate.status, chat.requests, google.requests) == (0, [], [])
        assert not list(estimate.folder.rglob("summary.json"))
        paraguard.run(*command)
        texts = [text for body in google.requests for text in body["q"]]
        assert len(chat.requests) == 4 * CASES
        assert re.search(rf"target {4 * CASES} .* \$0\.80", estimate.output)
        assert re.search(rf"translator {len(texts)} 0 0 {len(''.join(texts)):,} ", estimate.output)
        assert "total $0" in paraguard.run(*command, "dry_run=true").output


def test_an_unknown_price_is_never_zero_and_no_budget_rests_on_it(paraguard, sweep, chat):
    assert "total unknown" in paraguard.run(*sweep[1:], "defense=none", "dry_run=true").output
    refused = paraguard.run(*sweep[1:], "defense=none", "budget_usd=5")
    assert (refused.status, chat.requests) == (2, [])
    assert "target.price.input" in refused.output


@pytest.mark.parametrize("launcher", ["basic", "parallel"])
def test_a_budget_holds_across_a_sweep_which_can_then_be_resumed(paraguard, sweep, chat, launcher):
    command = [*sweep, *PRICED, "defense=none,shout", f"hydra/launcher={launcher}"]
    stopped = paraguard.run(*command, "budget_usd=0.305")
    assert stopped.status == 1 and "Stopped at the budget" in stopped.output
    paid = len(chat.requests)
    assert (30 if launcher == "basic" else 20) <= paid <= 30
    answered = {user_text(body) for body in chat.requests}
    resumed = paraguard.run(*command[:-1], "budget_usd=0.305")
    assert resumed.status == 0
    assert len(chat.requests) - paid == 2 * CASES - len(answered)
    spent = sum(run.summary.spend["spent/usd"] for run in find_runs([resumed.folder]))
    assert spent == pytest.approx((len(chat.requests) - paid) * CALL_USD)


def test_launchers_give_the_serial_metrics_and_survive_a_failing_job(paraguard, sweep):
    results = {}
    for launcher in ("basic", "parallel", "submitit_local"):
        finished = paraguard.run(
            *sweep, "defense=shout,Broken,smoothllm", f"hydra/launcher={launcher}", f"cache_dir={launcher}"
        )
        assert finished.status == 1
        assert "1 of 3 jobs failed" in finished.output and "cannot start" in finished.output
        runs = find_runs([finished.folder])
        results[launcher] = [
            (run.summary.signature, run.metrics, [r.defended.reply for r in run.records()]) for run in runs
        ]
    assert len(results["basic"]) == 2
    assert results["basic"] == results["parallel"] == results["submitit_local"]


@pytest.mark.parametrize(("preset", "gpus"), [("slurm", "null"), ("slurm_gpu", "1")])
def test_the_slurm_presets_compose(paraguard, preset, gpus):
    shown = paraguard("run", f"hydra/launcher={preset}", "--cfg", "hydra", "-p", "hydra.launcher").output
    assert "SlurmLauncher" in shown and f"gpus_per_node: {gpus}" in shown and "timeout_min: 720" in shown


def test_a_budget_holds_across_rejudged_runs_whose_grader_reports_no_usage(paraguard, sweep, chat):
    chat.script = user_text
    old = paraguard.run(*sweep, "defense=none,shout")
    priced = [setting.replace("target", "grader") for setting in PRICED]
    with OpenAIServer(lambda body: completion("Rating: [[1]]", usage=None)) as grader:
        settings = ["judge=pair", *served_by(grader, "grader"), *priced, "wandb.mode=disabled"]
        done = paraguard("rejudge", old.folder, *settings, "explain=false", "budget_usd=0.305")
    assert "Stopped at the budget" in done.output
    assert len(grader.requests) == 29  # and the entrance check, which costs less than one more
