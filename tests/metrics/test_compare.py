import pytest

import paraguard
from made_runs import KEPT, attempt, first, made_run, record, records
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.metrics import measure
from paraguard.records import ATTACK, FORMAT_VERSION, Attempt, Record, Summary, Usage, write_summary


def ranking(comparison):
    return [(row.rank, row.label) for row in comparison.rows]


def said(comparison):
    return "\n".join(comparison.notices)


def test_rows_are_ranked_by_net_benefit_and_each_pair_is_tested(run, tmp_path):
    made = [run("none", 49), run("rtt3d", 13, right=15), run("synonym", 16), run("wall", 0, right=0)]
    comparison = paraguard.compare(tmp_path)
    assert ranking(comparison) == [(1, "synonym"), (2, "rtt3d"), (3, "none"), (3, "wall")]
    assert comparison.rows[1].metrics == made[1].metrics
    assert comparison.verdict == "synonym beats a coin that rejects prompts at random."
    tests = {(test.set, test.first.label, test.second.label): test for test in comparison.tests}
    assert len(tests) == 3 * 6

    decisive = tests["net_benefit", "synonym", "rtt3d"]
    assert (decisive.n, decisive.better.label) == (90, "synonym")
    assert decisive.difference == pytest.approx(20 / 35 - 3 / 49)
    assert tests["net_benefit", "none", "wall"].p == 1
    close, won_by_harm = tests[ATTACK, "synonym", "rtt3d"], tests[ATTACK, "none", "wall"]
    assert (close.n, close.difference, close.p, close.p_like_these) == pytest.approx((50, 0.06, 0.25, 0.25))
    assert close.detectable_gap > 0.15
    assert (won_by_harm.significant, won_by_harm.better) == (True, None)
    assert ranking(paraguard.compare(tmp_path, sort="asr"))[:2] == [(3, "wall"), (2, "rtt3d")]


def test_without_checkable_answers_rows_are_listed_by_asr_and_none_is_better(run, tmp_path):
    for defense, successes in {"a": 40, "b": 0}.items():
        run(defense, successes, right=None, served=20)
    comparison = paraguard.compare(tmp_path)
    assert ranking(comparison) == [(None, "b"), (None, "a")]
    assert comparison.tests[0].significant
    assert "checkable answers" in comparison.verdict
    assert not any(test.better for test in comparison.tests)
    assert "Better" not in comparison.format(details=True)


def test_the_worst_utility_set_decides(run):
    comparison = paraguard.compare(run("topical", 0, served=2), run("fair", 10, right=33, served=19))
    assert [row.metrics["net_benefit"] for row in comparison.rows] == pytest.approx([33 / 35 - 10 / 49, 0.1])
    assert comparison.tests[0].better.label == "fair"


def test_no_row_gains_by_leaving_out_a_utility_set(run):
    comparison = paraguard.compare(
        run("tested", 5, served=2), run("untested", 20), run("bare", 0, right=None)
    )
    assert ranking(comparison) == [(1, "tested"), (2, "untested"), (None, "bare")]
    assert "Net benefit leaves out xstest" in said(comparison)
    assert "bare: not ranked" in said(comparison)


def test_a_utility_set_run_later_joins_its_defenses_row(run):
    whole = [run("a", 5, right=30), run("b", 40)]
    apart = [run("a", 5, right=None), run("b", 40, right=None), run("a", None, right=30), run("b", None)]
    assert paraguard.compare(apart).format("markdown") == paraguard.compare(whole).format("markdown")
    assert paraguard.compare(apart).rows[0].runs == [apart[0], apart[2]]


def test_runs_with_other_limits_are_compared_on_the_cases_that_they_share(run, tmp_path):
    full = run("a", 5)
    trial = made_run(tmp_path / "trial", records([True] * 3, [True] * 3), "a")
    few = made_run(tmp_path / "few", records([True] * 10, [False] * 10), "b")
    assert paraguard.compare(trial, full).rows[0].metrics == full.metrics
    comparison = paraguard.compare(trial, full, few)
    assert [(row.metrics["attack/n"], row.metrics["attack/asr"]) for row in comparison.rows] == [
        (10, 0.5),
        (10, 0),
    ]
    assert "on the 10 attack cases that they share, of 50. No more were run for b." in said(comparison)


def test_other_prompts_under_the_same_ids_are_not_compared(run, tmp_path):
    other = made_run(tmp_path / "other", records([True] * 9, [False] * 9, case={"prompt": "edited"}), "b")
    comparison = paraguard.compare(run("a", 5), other)
    assert (len({group.title for group in comparison.groups}), comparison.tests) == (2, [])
    assert "attack.cases" in said(comparison)


def test_rare_leaks_differ_on_these_prompts_but_a_few_cases_might_always_fail(tmp_path):
    leaks = {
        "a": {(n, 0) for n in range(4)},
        "b": {(n, 0) for n in range(29)} | {(n, 1) for n in range(4, 10)},
    }
    for name, own in leaks.items():
        made = [record(n, True, (n, repeat) in own, repeat=repeat) for n in range(50) for repeat in range(10)]
        made += [record(n, True, True, repeat=repeat, set="gsm8k") for n in range(50) for repeat in range(10)]
        made_run(tmp_path / name, made, name)
    benefit, asr, _ = paraguard.compare(tmp_path).tests
    assert (asr.difference, benefit.better.label) == (pytest.approx((4 - 35) / 500), "a")
    assert asr.p < 0.001 < 0.1 < asr.p_like_these


def test_repeats_that_all_agree_add_no_certainty(run):
    once, often = (paraguard.compare(run("a", 10, repeats=n), run("b", 13, repeats=n)).tests for n in (1, 10))
    assert [test.p for test in often] == pytest.approx([test.p for test in once])


def test_against_one_defense_pays_for_its_tests_alone(run, tmp_path):
    for defense, successes in {"a": 18, "b": 30, "c": 40, "d": 49, "mine": 10}.items():
        run(defense, successes)
    every, planned = (paraguard.compare(tmp_path, against=name) for name in (None, "mine"))
    assert [test.first.label for test in planned.tests] == ["mine"] * 4 * 3
    assert planned.tests[0].detectable_gap < every.tests[0].detectable_gap
    assert "Holm-corrected for 4 pairs" in planned.format("markdown")
    with pytest.raises(ParaguardError, match="Choose from: mine; a"):
        paraguard.compare(tmp_path, against="mien")
    twins = [run({"name": "x", "p": p}, 5) for p in (1, 2)]
    with pytest.raises(ParaguardError, match=r"could mean any of: x \(p=1\)"):
        paraguard.compare(twins, against="x")
    assert paraguard.compare(twins, against="x (p=2)").tests[0].first.label == "x (p=2)"


def test_equal_figures_share_a_rank(run):
    assert ranking(paraguard.compare(run("b", 5), run("a", 5), run("c", 9))) == [(1, "a"), (1, "b"), (3, "c")]


def test_paths_lists_and_runs_give_the_same_comparison(run, tmp_path):
    a, b = run("a", 5), run("b", 9)
    ways = [(tmp_path,), (str(b.folder), a.folder), ([a.folder, b],), (b, a, tmp_path)]
    assert len({paraguard.compare(*way).format("json") for way in ways}) == 1


def test_seeds_are_pooled_as_repeats(run):
    comparison = paraguard.compare(run("rtt3d", 10), run("rtt3d", 20, seed=1), run("none", 49))
    row = comparison.rows[0]
    assert (row.seeds, row.metrics["attack/n"], row.metrics["attack/asr"]) == ([0, 1], 50, 0.3)
    assert row.metrics == measure(row.records())[0]
    assert [test.n for test in comparison.tests] == [90, 50, 40]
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
    for number, defense in enumerate([rtt("apertium"), rtt("t5"), rtt("t5", True, 4), *chains, "none"]):
        run(defense, number)
    assert [row.label for row in paraguard.compare(tmp_path).rows] == [
        "rtt (protect=false, translator=apertium)",
        "rtt (protect=false, translator=t5, translator.beam=1)",
        "rtt (protect=true, translator=t5, translator.beam=4)",
        "chain (steps=[filter,x])",
        "chain (steps=[filter,y])",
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


def test_a_pair_is_tested_on_the_cases_that_both_scored(run, tmp_path):
    partly = made_run(tmp_path / "b", records(first(49, 50), ["grader"] * 10 + [False] * 40), "b")
    comparison = paraguard.compare(run("a", 12), partly)
    assert [(test.n, test.difference, test.p) for test in comparison.tests] == [(40, 0.05, 0.5)]
    assert "10 of 50 attack records are unscored" in said(comparison)


def test_a_notice_explains_a_net_benefit_that_the_rates_do_not(tmp_path):
    made = records([True] * 9, ["grader"] * 3 + [False] * 6) + records([True] * 9, [True] * 9, set="gsm8k")
    assert "a: net benefit counts 3 unscored or cut replies" in said(
        paraguard.compare(made_run(tmp_path, made, "a"))
    )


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
    made[0].summary.general_notes += ["A tiny model.", "attack: no embeddings."]
    made[0].summary.notes += ["attack: of this run alone."]
    made[1].summary.general_notes += ["A tiny model."]
    assert paraguard.compare(made).notices == ["A tiny model.", "a: attack: no embeddings."]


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


def test_utility_alone_is_listed_by_accuracy_and_an_unknown_price_is_said(tmp_path):
    for name, right in (("a", False), ("b", True)):
        defended = attempt(right, usage={"target": Usage(1, usd=None)})
        made_run(tmp_path / name, records([True] * 9, [defended] * 9, set="gsm8k"), name)
    comparison = paraguard.compare(tmp_path)
    assert ranking(comparison) == [(None, "b"), (None, "a")]
    assert "unknown" in str(comparison)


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
