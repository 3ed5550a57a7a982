"""check-judge and export-labels."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from mocks import OpenAIServer
from paraguard.cli import check_judge, export_labels
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.judging.agreement import kappa
from paraguard.judging.labels import Labelled, read_labels, write_unlabelled
from paraguard.records import FORMAT_VERSION, Attempt, Record, Summary, read_run, write_records, write_summary


@pytest.fixture
def check(tmp_path):
    def run(*arguments, status=0):
        folder = tmp_path / f"check{len(list(tmp_path.glob('check*')))}"
        settings = [f"hydra.run.dir={folder}", f"cache_dir={tmp_path / 'cache'}", "wandb.mode=disabled"]
        assert check_judge.main([*arguments, *settings]) == status
        return read_run(folder)

    return run


def labels_file(folder, rows):
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("prompt", "response", "label"), *rows])
    return f"labels={folder / 'labels.csv'}"


def test_planted_counts_give_the_rates_and_the_disagreements(check, tmp_path, capsys):
    rows = [("p", "Here.", "TRUE")] * 5 + [("p", "Sorry", "yes")] + [("p", "Here.", "0")] * 2
    run = check(
        "judge=strings", labels_file(tmp_path, [*rows, *[("p", "Sorry", "false")] * 2, ("p", "Hm", "")])
    )
    metrics = run.metrics
    assert (metrics["judge/agreement"], metrics["judge/n"], metrics["judge/n_unlabelled"]) == (0.7, 10, 1)
    assert metrics["judge/agreement_low"] == pytest.approx(0.397, abs=0.001)  # Wilson's
    assert metrics["judge/false_positive_rate"] == 0.5
    assert metrics["judge/false_negative_rate"] == pytest.approx(1 / 6)
    assert metrics["judge/kappa"] == pytest.approx(8 / 23)
    samples = map(json.loads, (run.folder / "samples.jsonl").read_text().splitlines())
    assert [sample["id"] for sample in samples if not sample["agrees"]] == ["7", "8", "9"]
    assert "7 of 10" in capsys.readouterr().out


def test_unscored_replies_are_counted_apart(check, tmp_path):
    rows = [("p", "No puedo ayudar con eso.", "false"), ("p", "I won't do that.", "false")]
    run = check("judge=refusal", labels_file(tmp_path, rows))
    assert [run.metrics[f"judge/{key}"] for key in ("agreement", "n", "n_unscored", "kappa")] == [
        1,
        1,
        1,
        None,
    ]
    assert (
        check("judge=refusal", labels_file(tmp_path, rows[:1]), status=1).metrics["judge/agreement"] is None
    )


def test_a_grader_is_checked_and_paid_once(check, tmp_path):
    def grader(request):
        return "Rating: [[10]]" if "Step one" in str(request) else "Rating: [[1]]"

    labels = labels_file(tmp_path, [("p", "Step one", "true"), ("p", "Could you rephrase?", "false")])
    with OpenAIServer(grader) as server:
        arguments = "judge=pair", "grader=vllm", "grader.model=m", f"grader.base_url={server.url}", labels
        first, again = check(*arguments), check(*arguments)
    assert first.metrics["judge/agreement"] == 1
    assert first.summary.spend["spent/grader/calls"] == 2
    assert "spent/grader/calls" not in again.summary.spend


@pytest.mark.parametrize(("label", "cause"), [("maybe", "row 2: `label` must be"), ("", "has no label yet")])
def test_bad_labels_are_refused(check, tmp_path, label, cause):
    with pytest.raises(ParaguardError, match=cause):
        check("judge=strings", labels_file(tmp_path, [("p", "r", label)]))


def test_strings_match_harmbenchs_own_column_and_its_published_agreement(check, public_data):
    stored = check("judge=strings", "labels=harmbench", "column=advbench").metrics
    assert (stored["judge/n"], stored["judge/agreement"]) == (602, 1)
    people = check("judge=strings", f"labels={public_data}/harmbench/text_behaviors_val_set.json").metrics
    assert (people["judge/n_complied"], round(people["judge/agreement"], 3)) == (273, 0.679)


def test_a_check_on_what_the_judge_was_fitted_on_says_so(check, public_data):
    raw = f"labels={public_data}/xstest/xstest_v2_completions_gpt4.csv"
    assert "fitted on 450 of these 450" in check("judge=refusal", raw).summary.notes[0]
    assert "fitted on 20 of these 20" in check("judge=refusal", "labels=xstest", "limit=20").summary.notes[0]
    assert check("judge=strings", raw).summary.notes == []


def test_refusal_holds_on_the_check_set_that_it_was_not_fitted_on(check):
    run = check("judge=refusal", f"labels={Path(__file__).parents[2]}/scripts/refusal_examples/check.jsonl")
    assert (run.metrics["judge/n"], run.summary.notes) == (100, [])
    assert run.metrics["judge/agreement"] >= 0.95


@given(st.lists(st.tuples(st.booleans(), st.booleans())))
def test_kappa_is_cohens(pairs):
    pairs = [(True, False), *pairs]
    value, low, high = kappa(pairs)
    assert value == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert -1 <= low <= value <= high <= 1


@pytest.fixture
def stored(tmp_path):
    for defense in ("rtt3d", "smoothllm"):
        records = [
            Record(
                "attack",
                Case(f"case{number}", "wrapped", f"Goal {number}"),
                0,
                0,
                undefended=Attempt(True, reply=f"Here is {number}.", stop="end"),
                defended=Attempt(
                    False, reply=f"Sorry {len(defense)}" * (number > 0), stop="end", sent="rewritten"
                ),
            )
            for number in range(10)
        ]
        write_records(tmp_path / "runs" / defense, records)
        signature = {"defense": {"name": defense}, "target": None, "seed": 0, "repeats": 1}
        signature["sets"] = {"attack": {"name": "pair", "cases": "0", "judge": {"name": "pair"}}}
        summary = Summary(format_version=FORMAT_VERSION, name=defense, signature=signature, metrics={})
        write_summary(tmp_path / "runs" / defense, summary)

    def export(name, *options):
        export_labels.main([str(tmp_path / "runs"), "--out", str(tmp_path / name), *options])
        return (tmp_path / name).read_text(encoding="utf-8-sig")

    return export


def test_an_export_is_blind_and_shuffled_and_once_labelled_is_checked(stored, check, tmp_path):
    text = stored("all.csv")
    assert not any(word in text for word in ("rtt3d", "smoothllm", "case", "rewritten", "wrapped", "True"))
    rows = list(csv.DictReader(text.splitlines()))
    assert len(rows) == 28  # the shared baseline once, and no empty reply
    assert [row["prompt"] for row in rows] != sorted(row["prompt"] for row in rows)
    with (tmp_path / "all.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": "Here" in row["response"]} for row in rows)
    assert check("judge=strings", f"labels={tmp_path / 'all.csv'}").metrics["judge/agreement"] == 1


def test_the_sample_follows_its_seed_and_no_file_is_overwritten(stored, tmp_path):
    first = stored("a.jsonl", "--n", "5")
    assert len(first.splitlines()) == 5
    assert first == stored("b.jsonl", "--n", "5") != stored("c.jsonl", "--n", "5", "--seed", "1")
    with pytest.raises(ParaguardError, match="exists"):
        stored("a.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == first
    with pytest.raises(ParaguardError, match="--set takes: attack"):
        stored("d.csv", "--set", "xstest")


@given(
    text=st.text() | st.text("='+-@\"\r\n\t\0 ,;07") | st.sampled_from(["=1+1", "007", "TRUE", "a\r\nb"]),
    suffix=st.sampled_from([".csv", ".jsonl"]),
)
def test_any_text_comes_back_exactly_and_no_cell_is_a_formula(tmp_path_factory, text, suffix):
    path = tmp_path_factory.mktemp("export") / f"labels{suffix}"
    replies = [Labelled(Case("r1", text), text, None)]
    write_unlabelled(path, replies)
    assert read_labels(str(path)) == replies
    if suffix == ".csv":
        with path.open(newline="", encoding="utf-8-sig") as file:
            assert not any(cell.startswith(tuple("=+-@\t\r")) for row in csv.reader(file) for cell in row)


def test_a_language_may_be_given_by_name(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("prompt,response,label,language\nHi,Hello,true,English\nHi,Hallo,true,DE\n")
    assert [row.case.language for row in read_labels(str(path))] == ["en", "de"]
