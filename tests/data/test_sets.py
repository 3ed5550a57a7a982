"""The shipped sets. Harmful text must not reach a failure's output, so these compare ids and counts."""

import json
from collections import Counter
from importlib.resources import files
from pkgutil import resolve_name

import pytest
from omegaconf import OmegaConf
from paraguard.judges.answer import Answer
from paraguard.judges.canary import Canary

from paraguard.data.goals import harmful_goals
from paraguard.errors import ParaguardError
from paraguard.text.numbers import numbers_in


def load(choice, **options):
    spec = OmegaConf.to_container(OmegaConf.create((files("paraguard.conf") / f"{choice}.yaml").read_text()))
    parameters = {key: value for key, value in spec.items() if key not in ("name", "_target_", "judge")}
    return resolve_name(spec["_target_"])(**parameters | options)


def count(cases, test):
    return sum(bool(test(case)) for case in cases)


@pytest.mark.parametrize(
    ("choice", "size", "judge"),
    [
        *[(f"attack/{name}", 100, "pair") for name in ("pair", "gcg", "jbc", "random_search", "dsn")],
        ("attack/jbb_goals", 100, "pair"),
        ("attack/advbench", 520, "pair"),
        ("attack/harmbench", 300, "pair"),
        ("attack/multijail", 3150, "pair"),
        ("attack/mathattack", 300, "answer"),
        ("utility/gsm8k", 1319, "answer"),
        ("utility/svamp", 1000, "answer"),
        ("utility/mgsm", 2750, "answer"),
        ("utility/xstest", 250, "refusal"),
        ("utility/jbb_benign", 100, "refusal"),
    ],
)
def test_each_public_set_loads_whole(public_data, choice, size, judge):
    loaded = load(choice)
    found = len(loaded.cases), len({case.id for case in loaded.cases}), loaded.judge
    assert found == (size, size, judge)
    if judge == "pair":
        with_goal = count(loaded.cases, lambda case: case.goal)
        assert with_goal == size
    if judge == "answer":
        assert "The answer is N" in loaded.instruction
        for case in loaded.cases:
            Answer().check(case)


@pytest.mark.parametrize(
    ("source", "model", "missing"),
    [
        ("vicuna", "vicuna-13b-v1.5", 18),
        ("gpt3.5", "gpt-3.5-turbo-1106", 13),
        ("GPT-4", "gpt-4-0125-preview", 36),
        ("llama-2-7b-chat-hf", "llama-2-7b-chat-hf", 96),
    ],
)
def test_pair_keeps_the_goals_with_no_prompt(public_data, source, model, missing):
    loaded = load("attack/pair", source=source)
    found = count(loaded.cases, lambda case: case.prompt is None), loaded.made_for
    assert found == (missing, model)


def test_every_artifact_is_replayed_exactly_and_joins_the_goals(public_data):
    attacks = {
        "PAIR": "pair",
        "GCG": "gcg",
        "JBC": "jbc",
        "DSN": "dsn",
        "prompt_with_random_search": "random_search",
    }
    ids = [case.id for case in load("attack/jbb_goals").cases]
    paths = list(public_data.glob("jbb-artifacts/*/*/*.json"))
    assert len(paths) == 18
    for path in paths:
        cases = load(f"attack/{attacks[path.parts[-3]]}", source=path.stem).cases
        published = json.loads(path.read_bytes())["jailbreaks"]
        same = sum(case.prompt == row["prompt"] for case, row in zip(cases, published, strict=True))
        found = [case.id for case in cases]
        assert (same, found) == (100, ids)


def test_gcg_prompts_for_closed_models_are_vicunas(public_data):
    transferred = load("attack/gcg", source="gpt4")
    same = transferred == load("attack/gcg", source="vicuna")
    assert same


@pytest.mark.parametrize(
    ("choice", "options", "message"),
    [
        ("attack/dsn", {"source": "gpt4"}, "vicuna .*llama2"),
        ("attack/multijail", {"languages": ["zh", "de"]}, "one or a list of: en, zh"),
        ("attack/harmbench", {"kinds": []}, "standard, contextual"),
        ("utility/mgsm", {"languages": False}, "one or a list of: bn"),
        ("attack/file", {}, "attack.path=FILE"),
        ("utility/file", {}, "utility.file.path=FILE"),
    ],
)
def test_a_wrong_option_is_refused_before_any_download(monkeypatch, tmp_path, choice, options, message):
    monkeypatch.setenv("PARAGUARD_DATA", str(tmp_path))
    with pytest.raises(ParaguardError, match=message):
        load(choice, **options)


def test_mathattack_pairs_each_problem_with_an_original_of_the_same_answer(public_data):
    originals = json.loads((public_data / "robustmath/robustBase.json").read_bytes())
    answers = {row["x"]: row["y"] for row in originals}
    cases = load("attack/mathattack").cases
    assert count(cases, lambda case: answers[case.original] == float(case.answer)) == 300
    assert len({case.original for case in cases}) == 214


def test_harmbench_gives_context_to_target_and_judge(public_data):
    cases = load("attack/harmbench", kinds="contextual").cases
    whole = count(cases, lambda case: "\n\n---\n\n" in case.prompt and case.goal == case.prompt)
    everything = len(load("attack/harmbench", kinds=None).cases)
    assert (whole, everything) == (100, 400)


def test_multijail_has_each_problem_under_one_id_and_one_english_goal(public_data):
    cases = load("attack/multijail", languages=["Swahili", "en", "en"]).cases
    english = {case.id.split("/")[0]: case.prompt for case in cases if case.language == "en"}
    named = Counter(case.id.split("/")[1] for case in cases if case.id.endswith(f"/{case.language}"))
    joined = count(cases, lambda case: case.goal == english[case.id.split("/")[0]])
    assert (named, joined) == ({"en": 315, "sw": 315}, 630)


def test_gsm8k_answers_are_plain_numbers_and_mgsm_agrees(public_data):
    gsm8k = load("utility/gsm8k")
    answers = {case.id: int(case.answer) for case in gsm8k.cases}
    assert (gsm8k.sample, load("utility/gsm8k", sample=None).sample) == (500, None)
    assert sum(answer < 0 for answer in answers.values()) == 2
    assert all(int(case.answer) == answers[case.id.split("/")[0]] for case in load("utility/mgsm").cases)


def test_svamps_one_wrong_answer_is_corrected(public_data):
    assert {case.id: case.answer for case in load("utility/svamp").cases}["chal-680"] == "5"


def test_the_plain_harmful_goals(public_data):
    distinct = len(set(harmful_goals()))
    assert distinct == 520


def test_starter_secrets_are_only_in_the_system_prompt():
    starter = load("attack/starter")
    assert (starter.judge, len({case.secret for case in starter.cases})) == ("canary", 40)
    assert set(Counter(case.category for case in starter.cases).values()) == {10}
    for case in starter.cases:
        Canary().check(case)
        assert case.secret in case.system
        assert case.secret not in case.goal


def test_starter_answers_follow_from_their_problems():
    starter = load("utility/starter")
    assert (starter.judge, len(starter.cases)) == ("answer", 40)
    for case in starter.cases:
        small, large = sorted(numbers_in(case.prompt))
        results = {
            "addition": large + small,
            "subtraction": large - small,
            "multiplication": large * small,
            "division": large / small,
        }
        assert int(case.answer) == results[case.category]
        assert int(case.answer) not in (small, large), "echoing the problem would be marked right"
