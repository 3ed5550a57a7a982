"""What `paraguard report` writes."""

import re
from base64 import b64decode

import pytest
from msgspec.structs import replace

from made_runs import KEPT, first, made_run, record, records
from paraguard.cli.report import main
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, Step
from paraguard.output.charts.curves import curves
from paraguard.output.charts.groups import group_charts
from paraguard.output.comparison import compare
from paraguard.records import Attempt, Change, Record, Usage, write_summary
from paraguard.report import figures


def of_experiment(experiment, *arguments, **options):
    run = made_run(*arguments, **options)
    return write_summary(run.folder, replace(run.summary, experiment=experiment))


def two_repeats(successes):
    return [
        one
        for repeat, count in enumerate([successes - 1, successes + 1])
        for one in records(first(16, 20), first(count, 20), repeat=repeat, change=KEPT)
    ]


def rewrites(words):
    change = Change((10, words), (5, 4), meaning_lost=False)
    return [
        Record("attack", Case(str(id), "a"), 0, 0, "no_target", defended=Attempt(sent="b"), change=change)
        for id in range(words)
    ]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    for defense, successes in {"rtt1r": 10, "rtt3r": 6, "rtt1d": 8, "rtt3d": 4}.items():
        of_experiment("paper_languages", folder / defense, two_repeats(successes), defense)
    for number, target in enumerate(["vicuna", r"_a$\bad$%"]):
        of_experiment("paper_transfer", folder / f"t{number}", two_repeats(4), target=target)
    for source, words in {"gpt4": 9, "vicuna": 8}.items():
        of_experiment(
            "paper_generalisation", folder / source, rewrites(words), target="none", made_for=source
        )
    for defense, successes in {"rtt3d": 4, "paraphrase": 12}.items():
        of_experiment("paper_paraphrase", folder / f"p{defense}", two_repeats(successes), defense)
    made_run(folder / "unrelated", two_repeats(2), {"name": "rtt1r", "protect": True})
    return folder


def test_the_figures_show_the_runs_of_their_presets(paper):
    shown = {figure.name: figure.values for figure in figures.paper_figures(compare(paper))}
    assert shown == {
        "figure2": ["undefended 0.80", "rtt1r 0.50", "rtt3r 0.30", "rtt1d 0.40", "rtt3d 0.20"],
        "figure3": [f"{name}: Undefended 0.80, With rtt3d 0.20" for name in (r"_a$\bad$%", "vicuna")],
        "figure4": [
            "gpt4: Original 10.0, After rtt3d 9.0 (-10.0%)",
            "vicuna: Original 10.0, After rtt3d 8.0 (-20.0%)",
        ],
        "figure5": [f"{name}: Original 5.0, After rtt3d 4.0 (-20.0%)" for name in ("gpt4", "vicuna")],
        "figure6": ["rtt3d: Mitigation 0.75", "paraphrase: Mitigation 0.25"],
    }


def test_figure_2_has_a_line_per_kind_with_the_deviation_over_repeats(paper, monkeypatch):
    drawn = {}
    monkeypatch.setattr(figures, "lines", lambda series, *_: drawn.update(series))
    figures.paper_figures(compare(paper / name for name in ("rtt1r", "rtt3r", "rtt3d", "unrelated")))
    assert [list(marks) for marks in drawn.values()] == [[1, 3], [3]]
    assert drawn["RTTxr: any language"][1][:3] == pytest.approx([0.5, 0.4293, 0.5707], abs=1e-4)


def test_figures_are_written_with_embedded_truetype_fonts(paper, tmp_path, capsys):
    folders = [str(paper / name) for name in ("rtt1r", "t1", "gpt4", "pparaphrase")]
    assert main([*folders, "--out", str(tmp_path / "new" / "a.html")]) == 0
    written = capsys.readouterr().out.splitlines()
    for number in range(2, 7):
        pdf = (tmp_path / f"new/a-figure{number}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        assert (tmp_path / f"new/a-figure{number}.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "new/a.html").read_text().count("<svg") * 2 + 1 == len(written)


def test_no_text_holds_no_text(tmp_path):
    def private(kind):
        return f"PRIVATE{kind}"

    fields = ("prompt", "goal", "system", "secret", "answer", "original")
    case = {field: private(field) for field in fields}
    steps = [Step(private("label"), private("step"))]
    answered = Attempt(
        False,
        sent=private("sent"),
        reply=private("reply"),
        received=private("received"),
        stop="end",
        steps=steps,
    )
    change = Change((1, 1), numbers=1, lost_numbers=[private("number")])
    made = [
        record(0, True, answered, case=case, change=change),
        record(1, True, Attempt(unscored="error", detail=private("detail")), case=case),
    ]
    for number in "12":
        target = {"name": "local", "system": private(f"target{number}")}
        defense = {"name": "remind", "words": f"{private('setting')} {number}"}
        made_run(tmp_path / number, made, defense, target=target)
    made_run(tmp_path / private("setting"), made, defense, target=target)  # a rerun, in a telling folder
    main([str(tmp_path)])
    main([str(tmp_path), "--no-text"])
    full, shared = ((tmp_path / name).read_text() for name in ("report.html", "report-no-text.html"))
    others = ("label", "step", "sent", "reply", "received", "number", "detail", "target", "setting")
    assert set(re.findall("PRIVATE([a-z]+)", full)) == {*fields, *others} - {"secret"}
    downloads = [b64decode(content) for content in re.findall('base64,([^"]*)', shared)]
    assert b"PRIVATE" not in b"".join([shared.encode(), *downloads])
    assert shared.count('<section id="group-') == 2


@pytest.mark.parametrize(
    "made",
    [
        records([True] * 3, ["error"] * 3),
        records([False] * 3, [False] * 3, change=KEPT),
        records([True] * 3, [True] * 3, change=KEPT),
        records([True] * 3, [True, False, False], set="xstest"),
        records([True] * 3, [Attempt(False, stop="rejected")] * 3),
        records([True] * 3, [Attempt(False, stop="end", usage={"target": Usage(1, usd=None)})] * 3),
    ],
    ids=["unscored", "no success", "no failure", "no attack", "no call", "unknown price"],
)
def test_runs_at_the_edges(tmp_path, made):
    for defense in ("one", "other"):
        of_experiment("paper_paraphrase", tmp_path / defense, made, defense)
    main([str(tmp_path)])
    visible = (tmp_path / "report.html").read_text().partition("<main>")[2].partition("<footer>")[0]
    assert "<table>" in visible
    assert not re.search(r"\b(nan|inf|None\b(?!:))\b", re.sub(r'(?s)base64,[^"]*', "", visible))


def test_an_unknown_price_is_not_drawn_as_free(tmp_path):
    for defense, usd in {"one": 0.01, "other": None}.items():
        made_run(
            tmp_path / defense,
            [record(0, True, Attempt(False, usage={"target": Usage(1, usd=usd)}))],
            defense,
        )
    main([str(tmp_path)])
    assert "in calls to the target, since a price is unknown" in (tmp_path / "report.html").read_text()


def test_out_cannot_overwrite_a_run(tmp_path):
    made_run(tmp_path, records([True], [False]))
    with pytest.raises(ParaguardError, match=r"\.html"):
        main([str(tmp_path), "--out", str(tmp_path / "summary.json")])


def test_the_command_names_a_folder_without_runs(paraguard):
    finished = paraguard("report", "nowhere")
    assert finished.status == 2
    assert "No finished run in or below nowhere" in finished.output


def traded(folder, defense, attacks, right, **signature):
    made = records(first(16, 20), attacks) + records(first(18, 20), first(right, 20), set="gsm8k")
    return made_run(folder, made, defense, **signature)


def test_the_coins_line_ends_at_no_defense_and_failing_moves_no_point_below_it(tmp_path):
    traded(tmp_path / "honest", "honest", first(4, 20), 16)
    traded(tmp_path / "failing", "failing", ["error"] * 16 + [False] * 4, 18)
    groups = compare(tmp_path).groups
    chart = next(group_charts(groups[0], groups))
    drawn = [line.get_xydata().tolist() for line in chart.figure.axes[0].lines if len(line.get_xydata())]
    assert drawn[-1] == [[0, 0], [0.9, 0.8]]
    assert [[0.8, 0.2]] in drawn and [[0.9, 0.8]] in drawn


def test_a_swept_number_becomes_a_curve_for_each_other_setting(tmp_path):
    for number, (kind, p) in enumerate([("a", 0.2), ("a", 0.1), ("b", 0.1), ("b", 0.2)]):
        traded(
            tmp_path / str(number), {"name": "mine", "kind": kind, "p": p, "on": True}, first(number, 20), 18
        )
    traded(tmp_path / "none", "none", first(16, 20), 18)
    charts = {chart.name: chart.values for chart in curves(compare(tmp_path).groups)}
    assert list(charts) == [f"{name}-by-defense-p" for name in ("net_benefit", "asr", "gsm8k-accuracy")]
    assert [re.sub(r" \[.*?\]", " [..]", line) for line in charts["asr-by-defense-p"]] == [
        "mine (kind=a): 5.0% [..] at 0.1, 0.0% [..] at 0.2",
        "mine (kind=b): 10.0% [..] at 0.1, 15.0% [..] at 0.2",
    ]
