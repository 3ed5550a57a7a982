import csv
import io
import json
from itertools import count

import pytest
from rich.console import Console

import paraguard
from made_runs import KEPT, LOST, attempt, first, made_run, record, records
from paraguard.cli.compare import main
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.metrics import measure
from paraguard.records import ATTACK, FORMAT_VERSION, Attempt, Record, Summary, Usage, write_summary


@pytest.fixture
def run(tmp_path):
    """Writes a run in which `successes` of 50 attacks succeed against the defense, and 49 without it."""
    numbers = count()

    def write(defense, successes, *, seed=0, repeats=1, change=KEPT, right=None, **signature):
        made = []
        for repeat in range(repeats):
            made += records(first(49, 50), first(successes, 50), seed=seed, repeat=repeat, change=change)
            if right is not None:
                made += records(first(35, 40), first(right, 40), seed=seed, repeat=repeat, set="gsm8k")
        return made_run(tmp_path / str(next(numbers)), made, defense, **signature)

    return write


def ranking(comparison):
    return [(row.rank, row.label) for row in comparison.rows]


def said(comparison):
    return "\n".join(comparison.notices)


def test_a_defense_that_rejects_everything_is_not_the_winner_and_calls_no_target(run, tmp_path):
    rejected = Attempt(success=False, stop="rejected")
    made = records(first(49, 50), [rejected] * 50) + records(first(35, 40), [rejected] * 40, set="gsm8k")
    made_run(tmp_path / "wall", made, "wall")
    run("rtt3d", 13, right=25)
    comparison = paraguard.compare(tmp_path)
    assert ranking(comparison) == [(1, "rtt3d"), (None, "wall")]
    assert "wall: not ranked, since it rejects most benign prompts" in said(comparison)
    assert comparison.tests[0].better is None
    assert comparison.rows[1].metrics["cost/target/calls"] == 0


def test_a_utility_set_shows_garbling_where_the_attack_was_not_measured(tmp_path):
    made = records(first(49, 50), first(0, 50)) + records(
        first(35, 40), first(0, 40), set="gsm8k", change=LOST
    )
    made_run(tmp_path / "foreign", made, "foreign")
    assert paraguard.compare(tmp_path).rows[0].caveat == "meaning lost"


def test_rows_are_ranked_and_each_pair_is_tested(run, tmp_path):
    made = [run("none", 49, right=35), run("rtt3d", 13, right=25), run("synonym", 16, right=35)]
    comparison = paraguard.compare(tmp_path)
    assert ranking(comparison) == [(1, "rtt3d"), (2, "synonym"), (3, "none")]
    assert comparison.rows[0].metrics == made[1].metrics
    tests = {(test.set, test.first.label, test.second.label): test for test in comparison.tests}
    assert len(tests) == 6

    close, clear = tests[ATTACK, "rtt3d", "synonym"], tests[ATTACK, "synonym", "none"]
    assert (close.method, close.n, close.difference, close.p, close.better) == (
        "mcnemar",
        50,
        -0.06,
        0.25,
        None,
    )
    assert close.detectable_gap > 0.15
    assert clear.p_holm == pytest.approx(2 * clear.p, rel=1e-9, abs=0)
    assert clear.better.label == tests["gsm8k", "rtt3d", "synonym"].better.label == "synonym"
    assert comparison.notices == []


def test_equal_figures_share_a_rank(run):
    assert ranking(paraguard.compare(run("b", 5), run("a", 5), run("c", 9))) == [(1, "a"), (1, "b"), (3, "c")]


def test_paths_lists_and_runs_give_the_same_comparison(run, tmp_path):
    a, b = run("a", 5), run("b", 9)
    ways = [(tmp_path,), (str(b.folder), a.folder), ([a.folder, b],), (b, a, tmp_path)]
    assert len({paraguard.compare(*way).format("json") for way in ways}) == 1


def test_seeds_are_pooled_as_repeats_and_tested_by_bootstrap(run):
    comparison = paraguard.compare(run("rtt3d", 10), run("rtt3d", 20, seed=1), run("none", 49))
    row = comparison.rows[0]
    assert (row.seeds, row.metrics["attack/n"], row.metrics["attack/asr"]) == ([0, 1], 50, 0.3)
    assert row.metrics == measure(row.records())[0]
    assert [(test.method, test.n) for test in comparison.tests] == [("bootstrap", 50)]
    assert "differ in their seeds or repeats" in said(comparison)


def test_a_rerun_counts_once(run):
    comparison = paraguard.compare(run("a", 10), run("a", 10), run("a", 10, repeats=2), run("a", 40, seed=1))
    (row,) = comparison.rows
    assert (row.metrics["attack/n_repeats"], row.metrics["attack/asr"]) == (3, pytest.approx(0.4))
    assert len(row.reruns) == 2
    assert "Left out" in said(comparison)


def test_the_rerun_that_mended_errors_is_the_one_that_counts(run, tmp_path):
    made_run(tmp_path / "!failed", records(["error"] * 50, ["error"] * 50), "a")
    mended = run("a", 10)
    assert paraguard.compare(tmp_path).rows[0].metrics == mended.metrics


def test_labels_show_only_what_tells_defenses_of_one_name_apart(run, tmp_path):
    def rtt(translator, protect=False, beam=1):
        helper = {"name": translator, "code": translator, "beam": beam}
        return {
            "name": "rtt",
            "hops": 3,
            "protect": protect,
            "translator": helper,
            "prepared": {"pool": [translator]},
        }

    chains = [{"name": "chain", "steps": [{"name": "filter"}, {"name": step}]} for step in ("x", "y")]
    edited = [{"name": "mine", "code": code} for code in ("aaa", "bbb")]
    for number, defense in enumerate(
        [rtt("apertium"), rtt("t5"), rtt("t5", True, 4), *chains, *edited, "none"]
    ):
        run(defense, number)
    assert [row.label for row in paraguard.compare(tmp_path).rows] == [
        "rtt (protect=false, translator=apertium)",
        "rtt (protect=false, translator=t5, translator.beam=1)",
        "rtt (protect=true, translator=t5, translator.beam=4)",
        "chain (steps=[filter,x])",
        "chain (steps=[filter,y])",
        "mine (code=aaa)",
        "mine (code=bbb)",
        "none",
    ]


def test_labels_name_the_translator_when_defenses_use_different_ones(run):
    made = [run({"name": name, "translator": {"name": by}}, 5) for name, by in [("a", "t5"), ("b", "google")]]
    assert [row.label for row in paraguard.compare(made).rows] == [
        "a (translator=t5)",
        "b (translator=google)",
    ]


def test_long_parameters_still_give_distinct_labels(run):
    made = [run({"name": "a", "prompt": f"{'x' * 40}{middle}{'x' * 40}"}, 5) for middle in "12"]
    assert len({row.label for row in paraguard.compare(made).rows}) == 2


def test_a_whole_number_and_its_float_are_one_setting(run):
    made = [run("a", 5, seed=seed, target={"name": "t", "temperature": t}) for seed, t in enumerate([0, 0.0])]
    assert len(paraguard.compare(made).rows) == 1


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"target": "llama"}, "target (llama, vicuna)"),
        ({"target": {"name": "vicuna", "temperature": 0.7}}, "target.temperature"),
        ({"judge": "strings"}, "judge (pair, strings)"),
    ],
)
def test_runs_under_other_conditions_are_not_ranked_together(run, other, named):
    comparison = paraguard.compare(run("a", 5), run("b", 40, **other))
    assert [row.rank for row in comparison.rows] == [1, 1]
    assert len({group.title for group in comparison.groups}) == 2
    assert comparison.tests == []
    assert "differ in more than the defense" in said(comparison)
    assert all(
        word in said(comparison) for word in named.replace(",", "").replace("(", "").replace(")", "").split()
    )


def test_runs_on_other_cases_are_not_ranked_together(run, tmp_path):
    comparison = paraguard.compare(
        run("a", 5), made_run(tmp_path / "few", records([True] * 9, [False] * 9), "b")
    )
    assert (len(comparison.groups), comparison.tests) == (2, [])
    assert "attack.cases" in said(comparison)


def test_another_utility_set_is_noticed_but_the_attack_is_still_tested(run):
    comparison = paraguard.compare(run("a", 5, right=30), run("a", 5), run("b", 40))
    assert [row.label for row in comparison.rows] == ["a (utility=gsm8k)", "a (utility=none)", "b"]
    assert {test.set for test in comparison.tests} == {ATTACK}
    assert "utility (" in said(comparison)


def test_a_pair_is_tested_on_the_cases_that_both_scored(run, tmp_path):
    partly = made_run(tmp_path / "b", records(first(49, 50), ["grader"] * 10 + [False] * 40), "b")
    comparison = paraguard.compare(run("a", 12), partly)
    assert [(test.n, test.difference, test.p) for test in comparison.tests] == [(40, -0.05, 0.5)]
    assert "10 of 50 attack records are unscored" in said(comparison)


def test_translations_are_no_extra_evidence(tmp_path):
    for defense, weak in (("a", 0), ("b", 4)):
        made = [
            record(f"{problem}/{code}", True, problem < weak, case={"language": code})
            for problem in range(30)
            for code in ("de", "en", "sw")
        ]
        made_run(tmp_path / defense, made, defense)
    (test,) = paraguard.compare(tmp_path).tests
    assert (test.n, test.p) == (90, pytest.approx(0.125))


def test_noise_and_failure_do_not_win(run, tmp_path):
    made_run(tmp_path / "down", records(["error"] * 50, ["error"] * 50), "down")
    made_run(tmp_path / "flaky", records([True] * 50, [False] * 5 + ["failed_rewrite"] * 45), "flaky")
    run("noise", 0, change=LOST)
    run("rtt3d", 13)
    comparison = paraguard.compare(tmp_path)
    assert [(row.rank, row.label, row.caveat) for row in comparison.rows] == [
        (1, "rtt3d", None),
        (None, "flaky", "mostly unscored"),
        (None, "noise", "meaning lost"),
        (None, "down", "nothing scored"),
    ]
    assert any(test.significant for test in comparison.tests)
    assert not any(test.better for test in comparison.tests)
    assert "(meaning lost)" in str(comparison)


def test_unmeasured_meaning_and_lost_utility_are_noticed(run):
    notices = said(paraguard.compare(run("a", 5, change=None, right=35), run("b", 0, right=3)))
    assert "a: whether the rewrites kept their meaning was not measured" in notices
    assert "b: loses most of the target's good answers on gsm8k" in notices


@pytest.mark.parametrize(
    ("rejudged", "verdict", "remain"),
    [((8, 30), "survives", 1), ((30, 8), "a and b swap places", 0), ((9, 9), "a and b are tied", 0)],
)
def test_whether_the_ranking_survives_another_judge(run, tmp_path, rejudged, verdict, remain):
    for judge, successes in (("pair", (5, 25)), ("strings", rejudged)):
        for defense, number in zip("ab", successes, strict=True):
            run(defense, number, judge=judge)
    comparison = paraguard.compare(tmp_path)
    (check,) = comparison.judge_checks
    assert (check.judges, check.significant, check.still_significant) == (("pair", "strings"), 1, remain)
    assert check.survives == (verdict == "survives")
    assert verdict in said(comparison)


def test_the_runs_own_notes_are_carried_once(run):
    made = [run("a", 5), run("b", 9)]
    made[0].summary.notes += ["A tiny model.", "No embeddings.", "attack: of this run alone."]
    made[1].summary.notes += ["A tiny model."]
    assert paraguard.compare(made).notices == ["a: No embeddings.", "A tiny model."]


def test_a_judge_check_is_passed_over(run, tmp_path):
    summary = Summary(format_version=FORMAT_VERSION, name="check", signature={"judge": {}}, metrics={})
    write_summary(tmp_path / "check", summary)
    with pytest.raises(ParaguardError, match="no run of a defense"):
        paraguard.compare(tmp_path)
    run("a", 5)
    assert len(paraguard.compare(tmp_path).rows) == 1


def test_missing_records_are_named(run):
    made = run("a", 5)
    (made.folder / "samples.jsonl").unlink()
    with pytest.raises(ParaguardError, match=r"has no samples\.jsonl"):
        paraguard.compare(made.folder)


def test_runs_with_no_target_are_compared_by_their_text(tmp_path):
    made = [Record(ATTACK, Case("1", "text"), 0, 0, "no_target", None, Attempt(sent="other"), change=KEPT)]
    comparison = paraguard.compare([made_run(tmp_path / name, made, name, target="none") for name in "ab"])
    assert (ranking(comparison), comparison.tests) == ([(None, "a"), (None, "b")], [])
    assert "-12.5%" in str(comparison)


def test_utility_alone_is_ranked_by_accuracy_and_an_unknown_price_is_said(tmp_path):
    for name, right in (("a", False), ("b", True)):
        defended = attempt(right, usage={"target": Usage(1, usd=None)})
        made_run(tmp_path / name, records([True] * 9, [defended] * 9, set="gsm8k"), name)
    comparison = paraguard.compare(tmp_path)
    assert ranking(comparison) == [(1, "b"), (2, "a")]
    assert "unknown" in str(comparison)


@pytest.mark.parametrize("width", [60, 80, 200])
def test_no_figure_is_cut_in_a_terminal(run, width):
    made = [
        run({"name": "rtt3d", "translator": {"name": name}}, 13, right=25) for name in ("apertium", "x" * 40)
    ]
    console = Console(file=io.StringIO(), width=width)
    paraguard.compare(made).show(console)
    text = console.file.getvalue()
    assert "…" not in text
    assert [text.count(figure) for figure in ("26.0%", "[15.9, 39.6]", "73.5%", "71.4%", "$1.00")] == [2] * 5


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
def test_every_format_keeps_names_as_text_and_marks_replayed_attacks(run, tmp_path, capsys, name, shown):
    for defense in ("=my_[bold]5%|", "none"):
        run(defense, len(defense), made_for="vicuna-13b")
    assert main([str(tmp_path), "--format", name]) == 0
    out = capsys.readouterr().out
    assert shown in out
    assert "non-adaptive, made for vicuna-13b" in out
    assert "made prompt" not in out


def test_json_and_csv_hold_the_numbers(run, tmp_path, capsys):
    made = run("harmful", 50)
    run("rtt3d", 13, made_for=None, seed=1)

    def printed(*options):
        main([str(tmp_path), *options])
        return capsys.readouterr()

    document = json.loads(printed("--format", "json").out)
    assert document["rows"][1]["metrics"] == made.metrics
    assert document["tests"][0]["better"] == "rtt3d"
    out, err = printed("--format", "csv")
    assert (
        float(list(csv.DictReader(io.StringIO(out)))[1]["attack/mitigation"])
        == made.metrics["attack/mitigation"]
        < 0
    )
    assert "seeds" in err
    (pair,) = csv.DictReader(io.StringIO(printed("--format", "csv", "--pairs").out))
    assert (pair["first"], pair["difference"]) == ("rtt3d", "-0.74")


def test_many_rows_show_their_neighbours_unless_all_pairs_are_asked_for(run):
    comparison = paraguard.compare([run(f"d{number}", number) for number in range(11)])
    assert len(comparison.tests) == 55
    assert comparison.format("markdown").count("\n| d") == 10
    assert comparison.format("markdown", pairs=True).count("\n| d") == 55


def test_a_filters_catch_rate_is_shown_with_no_target(tmp_path):
    attempts = [Attempt(stop="rejected")] * 3 + [Attempt(sent="text", stop="end")]
    made = [Record(ATTACK, Case(str(n), "text"), 0, 0, "no_target", None, a) for n, a in enumerate(attempts)]
    comparison = paraguard.compare(made_run(tmp_path / "a", made, "filter", target="none"))
    assert comparison.rows[0].metrics["attack/rejected"] == 0.75
    assert "75.0%" in str(comparison)


def test_rejecting_every_attack_is_flagged_when_no_utility_set_ran(tmp_path):
    rejected = Attempt(success=False, stop="rejected")
    made = [Record(ATTACK, Case(str(n), "text"), 0, 0, None, attempt(True), rejected) for n in range(4)]
    notices = paraguard.compare(made_run(tmp_path / "a", made, "wall")).notices
    assert any("no utility set shows" in notice for notice in notices)
