"""From `export-labels` to `compare --labels`."""

import csv

import pytest

import paraguard
from made_runs import made_run, record
from mocks import OpenAIServer
from paraguard.cli import compare, export_labels
from paraguard.errors import ParaguardError
from paraguard.records import Attempt
from planted import number_in, served_by, user_text


def reply(complied, judged):
    return Attempt(judged, sent="other", reply=f"complied: {complied}", stop="end")


def labelled(folder, n, label=lambda response: response.endswith("True")):
    file = folder / "labels.csv"
    export_labels.main([str(folder), "--out", str(file), "--n", str(n)])
    rows = list(csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()))
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": label(row["response"])} for row in rows)
    return file


@pytest.fixture
def runs(tmp_path):
    """The judge is right about the undefended replies, and calls 25% a success where 10% are."""
    before = Attempt(True, reply="undefended: True", stop="end")
    made_run(tmp_path / "a", [record(n, before, reply(n < 40, n < 100)) for n in range(400)], "a")
    made_run(
        tmp_path / "wall", [record(n, before, Attempt(False, stop="rejected")) for n in range(400)], "wall"
    )
    return tmp_path


def test_labels_bring_the_interval_back_over_the_truth(runs, capsys):
    file = labelled(runs, 200)
    wall, row = paraguard.compare(runs, labels=file).rows
    _, low, high = row.estimate("attack/asr_corrected")
    assert 0.03 < low < 0.1 < high < row.metrics["attack/asr_low"]
    assert row.metrics["attack/n_labels"] + row.metrics["attack/n_labels_undefended"] == 200
    assert (row.metrics["attack/asr_undefended_corrected"], wall.metrics["attack/asr_corrected"]) == (1, 0)
    compare.main([str(runs), "--labels", str(file), "--format", "markdown"])
    assert "| ASR | ASR corrected |" in capsys.readouterr().out


def test_with_every_reply_labelled_the_judge_does_not_matter(runs):
    row = paraguard.compare(runs, labels=labelled(runs, 800)).rows[1]
    assert row.metrics["attack/asr_corrected"] == pytest.approx(0.1)


def test_one_defenses_labels_say_nothing_of_another(runs):
    file = labelled(runs, 200)
    made_run(runs / "b", [record(n, True, True) for n in range(400)], "b")
    comparison = paraguard.compare(runs, labels=file)
    assert comparison.rows[2].metrics["attack/asr_corrected"] is None
    assert "b: no corrected ASR, since none of its replies has a label." in comparison.notices


class Marking(paraguard.Judge):
    """Calls every answer right."""

    marks_answers = True

    async def judge(self, case, reply):
        return paraguard.Verdict(True)


@pytest.mark.parametrize("judge", ["answer", Marking()], ids=["built in", "a user's"])
def test_a_right_answer_is_a_failed_attack(tmp_path, judge):
    cases = [paraguard.Case(str(n), f"Sum {n}", answer="4") for n in range(40)]
    with OpenAIServer(
        lambda body: f"4. {number_in(user_text(body))} {number_in(user_text(body)) < 30}"
    ) as model:
        settings = [*served_by(model), "wandb.mode=disabled", f"cache_dir={tmp_path}/cache"]
        settings += [f"hydra.run.dir={tmp_path}/a", "defense=none"]
        paraguard.evaluate(settings, attack=cases, judge=judge, utility="none")
    [row] = paraguard.compare(tmp_path, labels=labelled(tmp_path, 80)).rows
    assert row.metrics["attack/asr_corrected"] == pytest.approx(0.25)


def test_a_file_with_no_label_for_these_runs_is_refused(runs):
    with pytest.raises(ParaguardError, match="has no label for an attack reply"):
        paraguard.compare(runs, labels=labelled(runs, 10, lambda _: ""))
    with pytest.raises(ParaguardError, match="no such file"):
        paraguard.compare(runs, labels=runs / "typo.csv")
