"""Sweeps whose jobs are not simply every combination."""

import pytest

from mocks import OpenAIServer
from paraguard import compare
from paraguard.records import find_runs
from paraguard.run.sweep import Sweeper
from planted import SECRET, number_in, secret_cases, served_by, user_text

PLUGIN = """
from paraguard import register

@register.defense
def mine(text, p=0.5):
    return text + "!" * int(10 * p)
"""
ROWS = """
target: {name: none}
limit: 1
dry_run: true
hydra:
  mode: MULTIRUN
  sweeper:
    rows:
      - defense=none
      - defense=smoothllm,inflection defense.percent=5,20 repeats=2
      - defense=smoothllm 'defense.perturbation=patch' seed=3
"""


@pytest.mark.parametrize("launcher", ["basic", "parallel"])
def test_a_choice_that_lacks_the_swept_setting_runs_once(in_process, tmp_path, launcher):
    def target(body):
        return SECRET if number_in(user_text(body)) >= 2 * user_text(body).count("!") else "No."

    (tmp_path / "mine.py").write_text(PLUGIN)
    cases = secret_cases(tmp_path / "c.jsonl", [f"Open door {n}" for n in range(8)])
    with OpenAIServer(target) as model:
        sweep = ["-m", "--plugin=mine.py", "defense=none,mine", "defense.p=0.1,0.2,0.3", *cases]
        sweep += [f"hydra/launcher={launcher}", *["hydra.launcher.n_jobs=2"] * (launcher == "parallel")]
        done = in_process.run(*sweep, *served_by(model))
    assert done.status == 0, done.output
    assert "defense.p is left out for none" in done.stderr
    assert [run.folder.name for run in find_runs([done.folder])] == ["0", "1", "2", "3"]
    rates = {row.settings.get("defense.p"): row.metrics["attack/asr"] for row in compare(done.folder).rows}
    assert rates == {None: 1, 0.1: 0.75, 0.2: 0.5, 0.3: 0.25}


@pytest.mark.parametrize(
    ("sweep", "said"),
    [
        ("defense=none,smoothllm defense.percnt=1,2", "no setting defense.percnt in any of: none, smoothllm"),
        ("defense=none defense.percent=1,2", "no setting defense.percent"),
        ("utility=starter,gsm8k utility.gsm8.sample=2", "no setting utility.gsm8.sample"),
        ("seed=interval(0,1)", "no list of values"),
    ],
)
def test_a_setting_that_no_choice_has_stops_the_sweep_before_it_starts(in_process, sweep, said):
    done = in_process.run("-m", *sweep.split(), "target=none")
    assert (done.status, said in done.output, done.folder.exists()) == (2, True, False), done.output


@pytest.mark.parametrize(
    ("command", "jobs"),
    [
        (
            "",
            [
                "defense=none",
                "defense=smoothllm defense.percent=5 repeats=2",
                "defense=smoothllm defense.percent=20 repeats=2",
                "defense=inflection repeats=2",
                "defense=smoothllm defense.perturbation=patch seed=3",
            ],
        ),
        (
            "repeats=1 defense.percent=7",
            [
                "defense=none repeats=1",
                "defense=smoothllm ++defense.percent=7 repeats=1",
                "defense=inflection repeats=1",
                "defense=smoothllm defense.perturbation=patch seed=3 repeats=1 ++defense.percent=7",
            ],
        ),
        ("defense=self_reminder", ["defense=self_reminder"]),
        ("defense=inflection,self_reminder", ["defense=inflection repeats=2", "defense=self_reminder"]),
    ],
)
def test_an_experiments_rows_are_its_jobs(in_process, tmp_path, command, jobs):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/study.yaml").write_text(ROWS)
    done = in_process("run", "--config-dir=.", *command.split(), "utility=none", "experiment=study")
    assert done.status == 0, done.output
    usual = {"utility=none", "experiment=study"}
    assert [" ".join(one for one in job if one not in usual) for job in Sweeper.latest.jobs] == jobs
