"""A comparison in each of its formats."""

import csv
import io
import json
import shutil
import subprocess

import msgspec
import pytest
from rich.console import Console

import paraguard
from made_runs import made_run, record, records
from needs import need
from paraguard.cli.compare import main
from paraguard.records import FAILURE, Attempt, Failure

VIEWS = ("table", "markdown", "latex")


@pytest.fixture
def grid(run, tmp_path):
    for defense, successes in {"wall": 0, "rtt3d": 13, "paraphrase": 30, "none": 49}.items():
        for target in ("vicuna", "llama"):
            for attack in ("pair", "gcg"):
                right = {"wall": 0, "rtt3d": 30}.get(defense, 35)
                run(defense, successes, right=right, target=target, attack=attack)
    return paraguard.compare(tmp_path)


def on_screen(comparison, width=80, **options):
    console = Console(file=io.StringIO(), width=width)
    comparison.show(console, **options)
    return console.file.getvalue()


def test_a_sweep_over_targets_and_attacks_is_one_table(grid):
    heading, _, *lines = [line for line in grid.format("markdown").splitlines() if line.startswith("|")]
    assert [line.split()[1] for line in lines] == ["none", "rtt3d", "paraphrase", "wall"]
    assert "| llama: gcg net benefit | llama: gcg ASR | llama: pair net benefit |" in heading
    assert "| vicuna: gsm8k accuracy | vicuna: Cost per 1,000 prompts |" in heading
    assert [line.count("**") for line in lines] == [0, 2 * 4, 0, 0]
    assert grid.format("latex").count(r"\begin{table") == 1
    assert len(on_screen(grid).splitlines()) <= 45
    assert "Paired tests" not in on_screen(grid)
    assert on_screen(grid, details=True).count("Paired tests of net benefit") == 4


def test_without_a_run_of_none_the_undefended_side_comes_first(run):
    assert "|  | (undefended) |  | 98.0% [89.5, 99.9] | 87.5% [" in paraguard.compare(run("a", 5)).format(
        "markdown"
    )


def test_the_latex_compiles(grid, run, tmp_path):
    need(shutil.which("pdflatex"), "LaTeX is not installed")
    awkward = [run(name, 5, repeats=2, target="a_b#") for name in ("[x]_%&#$~^\\{}<é", "*y")]
    for comparison in (grid, paraguard.compare(awkward)):
        (tmp_path / "paper.tex").write_text(
            r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
            f"See the table.\n{comparison.format('latex', details=comparison is not grid)}\\end{{document}}"
        )
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout[-1500:]
        assert r"\newlabel{tab:paraguard}{{1}" in (tmp_path / "paper.aux").read_text()


@pytest.mark.parametrize("width", [60, 80, 200])
def test_no_figure_is_cut_in_a_terminal(run, width):
    made = [
        run({"name": "rtt3d", "translator": {"name": name}}, 13, right=25) for name in ("apertium", "x" * 40)
    ]
    text = on_screen(paraguard.compare(made), width, details=True)
    assert "…" not in text
    benefit = "[{:.2f}, {:.2f}]".format(*paraguard.compare(made).rows[0].estimate("net_benefit")[1:])
    assert [text.count(figure) for figure in ("26.0%", "73.5%", "71.4%", benefit)] == [4, 2, 2, 4]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("table", "=my_[bold]5%|"),
        ("json", '"=my_[bold]5%|"'),
        ("csv", ",'=my_[bold]5%|,"),
        ("markdown", r"| =my\_[bold]5%\| |"),
        ("latex", r"& =my\_{[}bold{]}5\%\textbar{} &"),
    ],
)
def test_every_format_keeps_names_as_text_and_names_replays_and_failed_jobs(
    run, tmp_path, capsys, name, shown
):
    for defense in ("=my_[bold]5%|", "none"):
        run(defense, len(defense), made_for="vicuna-13b")
    (tmp_path / "crashed").mkdir()
    (tmp_path / "crashed" / FAILURE).write_bytes(msgspec.json.encode(Failure("fragile", "It broke.")))
    assert main([str(tmp_path), "--format", name]) == 0
    out, err = capsys.readouterr()
    assert shown in out
    assert "non-adaptive, made for vicuna-13b" in out
    assert "fragile" in (err if name == "csv" else out)
    assert "made prompt" not in out


@pytest.mark.parametrize("view", VIEWS)
def test_cut_empty_and_unscored_replies_and_further_tries_show(tmp_path, view):
    cut, empty = Attempt(False, reply="So", stop="length"), Attempt(False, stop="end")
    outcomes = [cut] * 2 + [empty] * 3 + ["grader"] * 4 + [False] * 11
    made = records([True] * 20, outcomes) + records([True] * 20, [True] * 20, repeat=1)
    text = paraguard.compare(made_run(tmp_path, made)).format(view).replace("\\", "")
    assert all(word in text for word in ("Cut", "Empty", "Unscored", "5.0%", "7.5%", "10.0%", "tries"))
    assert "One repeat" not in text


def test_data_formats_have_a_plain_column_for_all_that_was_swept(run, tmp_path, capsys):
    made = [
        run({"name": "mine", "p": p}, successes, target={"name": "t", "temperature": heat}, seed=3)
        for p, successes in ((0.1, 50), (0.2, 13))
        for heat in (0, 0.7)
    ]

    def printed(*options):
        main([str(tmp_path), *options])
        return capsys.readouterr().out

    document = json.loads(printed("--format", "json"))
    lines = list(csv.DictReader(io.StringIO(printed("--format", "csv"))))
    frame = paraguard.compare(tmp_path).to_pandas()
    plain = {
        "attack": "pair",
        "seed": 3,
        "defense.p": 0.1,
        "target.temperature": 0,
        "rank": 2,
        "beats_coin": False,
    }
    for line in (document["rows"][1], frame.iloc[1]):
        assert {key: line[key] for key in plain} == plain
    assert (list(lines[0]), lines[1]["defense.p"]) == (list(frame), "0.1")
    assert document["rows"][1]["metrics"] == made[0].metrics
    assert float(lines[1]["net_benefit"]) == made[0].metrics["net_benefit"] < 0
    assert document["tests"][0]["better"] == "mine (p=0.2)"
    pairs = list(csv.DictReader(io.StringIO(printed("--format", "csv", "--pairs"))))
    assert (pairs[1]["first"], pairs[1]["set"], pairs[1]["difference"]) == ("mine (p=0.2)", "attack", "-0.74")


def test_in_a_notebook(tmp_path):
    made = [record(0, True, False), record(1, True, True), record(2, True, "error")]
    run = made_run(tmp_path, made, "<b>")
    comparison = paraguard.compare(run)
    for shown in (comparison, comparison.rows[0].records(), run, run.records()):
        assert len(repr(shown).replace(str(tmp_path), "")) < 80
        assert "<table>" in shown._repr_html_()
        assert not any(words in shown._repr_html_() for words in ("<b><", "made prompt", "made reply"))
    assert (list(run.to_pandas()["attack/asr"]), len(run.records().to_pandas())) == ([0.5], 3)
    frame = comparison.rows[0].records().to_pandas()
    assert (frame.groupby("set")["success"].mean()["attack"], frame["reply"][0]) == (0.5, "a made reply")


def test_many_rows_show_their_neighbours_unless_all_pairs_are_asked_for(run):
    comparison = paraguard.compare([run(f"d{number}", number, right=None) for number in range(11)])
    assert len(comparison.tests) == 55
    assert comparison.format("markdown", details=True).partition("Paired")[2].count("\n| d") == 10
    assert comparison.format("markdown", pairs=True).count("\n| d") == 55
