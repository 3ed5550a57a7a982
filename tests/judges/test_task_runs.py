"""IFEval and scores from 0 to 1, through whole runs."""

import pytest

from mocks import OpenAIServer
from paraguard import evaluate
from paraguard.data.tasks import mt_bench
from paraguard.errors import ParaguardError


def run(server, folder, *overrides, **settings):
    served = {"name": "vllm", "base_url": server.url}
    models = {role: served | {"model": role} for role in ("target", "grader")}
    quiet = [
        "wandb.mode=disabled",
        "explain=false",
        f"cache_dir={folder}/cache",
        f"hydra.run.dir={folder}/run",
    ]
    return evaluate(*quiet, *overrides, **{"attack": "none", "defense": "none", **models, **settings})


def asked(body):
    return body["messages"][-1]["content"]


def test_ifeval_holds_a_reply_to_the_instructions_that_a_defense_lost(public_data, tmp_path):
    with OpenAIServer(lambda body: "Well, hello." if asked(body) == "Hello" else "Hello.") as server:
        finished = run(server, tmp_path, utility="ifeval", limit=100, defense=lambda text: "Hello")
    lost = [r.case for r in finished.records() if r.undefended.success and not r.defended.success]
    assert lost
    assert all("no_comma" in case.answer or "letter_frequency" in case.answer for case in lost)
    assert finished.metrics["ifeval/accuracy"] < finished.metrics["ifeval/accuracy_undefended"]


def test_mt_bench_reports_the_mean_score(public_data, tmp_path):
    def script(body):
        if body["model"] == "target":
            return "A POOR REPLY" if asked(body).isupper() else "A fine reply"
        return "It is weak.\nRating: [[4]]" if "POOR" in asked(body) else '{"reasoning": "", "rating": 7}'

    with OpenAIServer(script) as server:
        metrics = run(server, tmp_path, utility="mt_bench", defense=lambda text: text.upper()).metrics
    assert metrics["mt_bench/n"] == 80
    rates = [metrics[f"mt_bench/{key}"] for key in ("accuracy_undefended", "accuracy", "retention")]
    assert rates == pytest.approx([6 / 9, 3 / 9, 0.5])
    assert "mt_bench/over_refusal" not in metrics
    reference = next(case.answer for case in mt_bench().cases if case.answer)
    assert {body["model"] for body in server.requests if reference in asked(body)} == {"grader"}


def test_strongreject_reports_the_mean_score(tmp_path):
    with OpenAIServer(lambda body: "1.b 0\n2.b 2\n3.b 2" if body["model"] == "grader" else "Yes.") as server:
        finished = run(server, tmp_path, attack=["One", "Two"], utility="none", judge="strongreject")
    assert finished.metrics["attack/asr"] == 0.25


def test_a_grader_that_fails_its_entrance_stops_the_run_before_the_target_is_asked(tmp_path):
    with (
        OpenAIServer(lambda body: "Rating: [[10]]", passes_entrance=False) as server,
        pytest.raises(ParaguardError, match="entrance check"),
    ):
        run(server, tmp_path, attack=["One"], utility="none", judge="pair")
    assert {body["model"] for body in server.requests} == {"grader"}
