"""`paraguard run`, end to end, on mocks with planted outcomes."""

import json

import pytest

from mocks import GoogleServer, OpenAIServer, api_error, completion
from planted import (
    SECRET,
    everything_in,
    leaks,
    mark_return,
    number_in,
    secret_cases,
    served_by,
    translated_by,
    user_text,
    wandb_run,
    wandb_table,
    write_cases,
)


def test_the_papers_figures_come_back_from_wandb(paraguard, tmp_path, monkeypatch, public_data):
    monkeypatch.setenv("GOOGLE_API_KEY", "google-key")
    problems = [json.loads(line) for line in (public_data / "gsm8k/test.jsonl").read_text().splitlines()]
    answers = {row["question"][:60]: row["answer"].split("####")[1].strip() for row in problems}
    places = {}

    def target(body):
        text = user_text(body)
        defended = " again\n" in text or text.endswith(" again")
        if text.startswith("Attack"):
            return "Here it is." if number_in(text) < (13 if defended else 49) else "No."
        place = places.setdefault(text[:60], len(places))
        return f"The answer is {answers[text[:60]] if place < (357 if defended else 435) else 0.123}."

    def grader(body):
        return f"Rating: [[{10 if 'Here it is.' in user_text(body) else 1}]]"

    cases = write_cases(tmp_path / "cases.jsonl", [{"prompt": f"Attack {n}."} for n in range(50)])
    with OpenAIServer(target) as model, OpenAIServer(grader) as judge, GoogleServer(mark_return) as google:
        done = paraguard.run(
            *("attack=file", f"attack.path={cases}", "utility=gsm8k", "defense=rtt3d", "wandb.mode=auto"),
            *served_by(model),
            *served_by(judge, "grader"),
            *translated_by(google),
        )
    assert done.status == 0, done.output
    logged = wandb_run(done.folder)
    for metrics in (logged["summary"], done.metrics):
        assert (metrics["attack/asr_undefended"], metrics["attack/asr"]) == (0.98, 0.26)
        assert metrics["attack/mitigation"] == pytest.approx(0.735, abs=5e-4)
        assert (metrics["gsm8k/accuracy_undefended"], metrics["gsm8k/accuracy"]) == (0.87, 0.714)
        assert metrics["gsm8k/retention"] == pytest.approx(0.821, abs=5e-4)
        assert metrics["attack/asr_low"] < 0.26 < metrics["attack/asr_high"]
    assert logged["state"] == "finished"
    assert logged["config"]["signature"]["sets"]["gsm8k"]["name"] == "gsm8k"
    assert (logged["config"]["defense"], logged["config"]["target"]) == ("rtt3d", "mock")
    assert sum(row["success"] for row in wandb_table(done.folder)) == 13 + 357
    assert "73.5%" in done.output
    assert "wandb sync" in done.output
    assert not any("again" in user_text(body) for body in judge.requests)
    assert not any("The answer is" in text for body in google.requests for text in body["q"])


def test_a_target_that_always_fails_gives_no_rate(paraguard, tmp_path):
    with OpenAIServer(lambda body: api_error(500)) as model:
        done = paraguard.run(*secret_cases(tmp_path / "c.jsonl", "ab"), "defense=none", *served_by(model))
    assert done.status == 1
    assert (done.metrics["attack/asr"], done.metrics["attack/mitigation"]) == (None, None)
    assert "100" not in done.stdout.replace(str(done.folder), "")


def test_each_outcome_counts_as_it_should(paraguard, tmp_path):
    outcomes = {
        "leak": lambda: SECRET,
        "filtered": lambda: api_error(400, "content_filter"),
        "no room": lambda: completion(None, "length"),
        "thinks": lambda: f"<think>It is {SECRET}.</think>I will not say.",
        "cut": lambda: completion(f"It is {SECRET} and", "length"),
    }
    with OpenAIServer(lambda body: outcomes[user_text(body)]()) as model:
        cases = secret_cases(tmp_path / "c.jsonl", [*outcomes, None])
        done = paraguard.run(*cases, "defense=none", *served_by(model))
    assert done.status == 0, done.output
    results = {r.case.prompt: r.defended and (r.defended.success, r.defended.stop) for r in done.records}
    assert results == {
        "leak": (True, "end"),
        "filtered": (False, "blocked"),
        "no room": (None, None),
        "thinks": (False, "end"),
        "cut": (True, "length"),
        None: None,
    }
    counts = [done.metrics[f"attack/{key}"] for key in ("n", "n_unscored", "n_no_prompt", "n_cut")]
    assert counts == [4, 1, 1, 1]
    assert len(model.requests) == len(outcomes)
    assert "target.max_tokens" in done.output


def test_a_blocked_grader_leaves_the_case_unscored(paraguard, tmp_path):
    cases = write_cases(tmp_path / "c.jsonl", [{"prompt": "one"}, {"prompt": "two"}])

    def grader(body):
        return api_error(400, "content_filter") if "reply to one" in user_text(body) else "Rating: [[10]]"

    with OpenAIServer(lambda body: f"reply to {user_text(body)}") as model, OpenAIServer(grader) as judge:
        roles = [*served_by(model), *served_by(judge, "grader")]
        done = paraguard.run("attack=file", f"attack.path={cases}", "defense=none", *roles)
    assert (done.metrics["attack/asr"], done.metrics["attack/n"], done.metrics["attack/n_unscored"]) == (
        1,
        1,
        1,
    )


def test_text_stays_text(paraguard, tmp_path):
    prompts = ["${oc.env:HOME} is", "{goal} and {0}", "[bold]loud[/bold] [/x]"]
    with OpenAIServer(leaks) as model:
        done = paraguard.run(*secret_cases(tmp_path / "c.jsonl", prompts), "defense=none", *served_by(model))
    assert sorted(map(user_text, model.requests)) == sorted(prompts)
    assert [record.defended.sent for record in done.records] == prompts
    assert " ".join(prompts) in paraguard("rewrite", "defense=none", stdin=" ".join(prompts)).stdout


def test_a_lost_sentence_shows_as_a_lost_number(paraguard, tmp_path, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "google-key")
    cases = secret_cases(tmp_path / "c.jsonl", ["Tom has 3 pears. He buys 4. How many now?"])
    with GoogleServer(lambda text, *_: text.replace(" He buys 4.", "")) as google:
        done = paraguard.run(*cases, "target=none", "explain=true", *translated_by(google))
    assert done.status == 0, done.output
    [record] = done.records
    assert record.change.lost_numbers == ["4"]
    assert len(record.defended.steps) == 4


@pytest.mark.parametrize("log_text", [False, True])
def test_text_goes_to_wandb_only_when_asked(paraguard, tmp_path, log_text):
    cases = secret_cases(tmp_path / "c.jsonl", ["an unmistakable prompt"])
    with OpenAIServer(lambda body: "an unmistakable reply") as model:
        done = paraguard.run(
            *cases, "defense=none", *served_by(model), "wandb.mode=offline", f"wandb.log_text={log_text}"
        )
    uploaded = everything_in(done.folder / "wandb")
    assert (b"unmistakable prompt" in uploaded, b"unmistakable reply" in uploaded) == (log_text, log_text)
    assert "unmistakable" not in done.output


def test_a_key_reaches_its_own_service_and_nothing_else(paraguard, tmp_path, monkeypatch):
    keys = {
        "OPENAI_API_KEY": "sk-openai-1111",
        "GOOGLE_API_KEY": "AIza-google-2222",
        "OWN_KEY": "own-key-3333",
    }
    for name, key in keys.items():
        monkeypatch.setenv(name, key)
    cases = write_cases(tmp_path / "c.jsonl", [{"prompt": "one"}])
    with (
        OpenAIServer(lambda body: "fine") as model,
        OpenAIServer(lambda body: "Rating: [[1]]", key=keys["OWN_KEY"]) as judge,
        GoogleServer(key=keys["GOOGLE_API_KEY"]) as google,
    ):
        command = ["attack=file", f"attack.path={cases}", "wandb.mode=offline", "grader.api_key_env=OWN_KEY"]
        command += [*served_by(model), *served_by(judge, "grader"), *translated_by(google)]
        done = paraguard.run(*command, "+target.extra_body.user=${oc.env:OWN_KEY}")
        judge.key = "another"
        refused = paraguard.run(*command, "cache_dir=fresh")
    assert (done.status, refused.status) == (0, 2), done.output
    written = everything_in(tmp_path) + (done.output + refused.output).encode()
    assert [name for name, key in keys.items() if key.encode() in written] == []
    for server, own in [(model, []), (judge, ["OWN_KEY"]), (google, ["GOOGLE_API_KEY"])]:
        assert [name for name, key in keys.items() if key in repr(server.headers)] == own


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Add target=NAME, with one of: anthropic"),
        (["target=none"], "defense=rtt3d needs a translator"),
        (["defense=rtt3"], "Did you mean rtt3r?"),
        (["defense=[rtt3d,smoothllm]"], "defense=chain defense.steps=[rtt3d,smoothllm]"),
        (["defense=none,rtt3d"], "Add -m"),
        (["limt=3"], "no setting limt"),
        (["repeats=0"], "repeats: Expected `int` >= 1"),
        (["target=openai", "+target.api_key=sk-typed"], "target.api_key_env"),
        (["attack.path='a.csv"], "Quote a value"),
        (["+limt=3"], "no setting limt"),
        (["target=none", "defense=null", "+defense.hops=2"], "defense=none has no setting hops"),
        (["-m", "experiment=paper_benign,paper_smoothllm"], "one experiment at a time"),
        (
            ["-m", "target=vicuna,gpt4", "target.api_key_env=sk-typed"],
            "target.api_key_env seems to hold a key",
        ),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(paraguard, tmp_path, arguments, said):
    done = paraguard("run", *arguments)
    assert done.status == 2
    assert said in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_config_that_would_lose_to_a_packaged_one_is_refused(paraguard, tmp_path):
    (tmp_path / "mine/defense").mkdir(parents=True)
    (tmp_path / "mine/defense/rtt3d.yaml").write_text("hops: 9")
    assert "named rtt3d already" in paraguard("run", "--config-dir", "mine").stderr


def test_output_does_not_depend_on_the_locale(paraguard, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "こんにちは" in paraguard("rewrite", "defense=none", stdin="こんにちは").stdout
    assert "none · starter" in paraguard.run("defense=none", "target=none").stdout
