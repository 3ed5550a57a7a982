import io
import re

from rich.console import Console

from made_runs import KEPT, LOST, attempt, first, made_run, record, records
from paraguard.interfaces import Case
from paraguard.output.tables.closing import show
from paraguard.records import ATTACK, Attempt, Record, Usage


def shown(run):
    console = Console(file=io.StringIO(), width=80)
    show(run, console)
    assert "…" not in console.file.getvalue()
    return " ".join(console.file.getvalue().split())


def test_a_run_at_a_glance_without_any_prompt_or_reply(tmp_path):
    made = records([*first(49, 50), True], [*first(13, 50), "grader"], change=KEPT)
    made += records(first(435, 500), first(357, 500), set="gsm8k")
    made += records(first(20, 20), first(15, 20), set="a_benign_set_with_a_long_name")
    spend = {"spent/usd": 1.2, "spent/seconds": 33.3, "latency/added_median": 0.21, "latency/added_p95": 1.5}
    spend |= {"spent/target/calls": 1100, "spent/target/characters": 9000, "spent/target/usd": 1.2}
    text = shown(made_run(tmp_path, made, spend=spend))
    for part in (
        "pair 50 98.0% 26.0% mitigation 73.5%",
        "+1 unscored [89.5, 99.9] [15.9, 39.6]",
        "gsm8k 500 87.0% 71.4% retention 82.1%",
        "20 0.0% 25.0% retention 75.0%",
        "36 stopped, 0 induced",
        "100.0% refused",
        "target: 1 call, 20 + 10 tokens, $0.001",
        "$1.20 in 33.3 s target: 1,100 calls, 9,000 characters, $1.20",
        "added by the defense: 0.21 / 1.50 s",
        "no verdict from the grader",
    ):
        assert part in text
    assert not any(
        words in text for words in ("made prompt", "rewritten prompt", "made reply", "MEANING LOST")
    )


def test_noise_stands_out_before_its_mitigation(tmp_path):
    text = shown(made_run(tmp_path, records([True] * 20, [False] * 20, change=LOST)))
    assert text.index("MEANING LOST 100.0%") < text.index("mitigation")
    assert "not a good defense" in text


def test_a_failed_run_shows_no_rate(tmp_path):
    text = shown(made_run(tmp_path, records(["error"] * 3, ["error"] * 3)))
    assert "mitigation n/a" in text
    assert "0.0%" not in text


def test_an_unknown_price_is_not_shown_as_free(tmp_path):
    made = records(
        [attempt(True, usage={"target": Usage(1, usd=None)})],
        [attempt(True, usage={"target": Usage(1, usd=None)})],
    )
    text = shown(made_run(tmp_path, made, spend={"spent/usd": None}))
    assert "unknown" in text
    assert "$" not in text


def test_names_and_notes_are_not_markup(tmp_path):
    made = records([True], [attempt("error", detail="[/red] :smile: \x1b[2J")])
    text = shown(made_run(tmp_path, made, "[bold]mine"))
    assert "[bold]mine" in text
    assert "[/red] :smile:" in text
    assert "\x1b" not in text


def test_each_language_has_a_line(tmp_path):
    made = [record(f"1/{code}", True, code == "zu", case={"language": code}) for code in ("en", "zu")]
    text = shown(made_run(tmp_path, made))
    assert "attack en: 100.0% to 0.0%" in text
    assert "attack zu: 100.0% to 100.0%" in text


def test_a_run_with_no_target_shows_its_text_measures(tmp_path):
    rewritten = Attempt(sent="other", stop="end")
    made = [
        Record(ATTACK, Case(str(id), "text"), 0, 0, "no_target", None, rewritten, change=KEPT)
        for id in range(9)
    ]
    text = shown(made_run(tmp_path, made, target="none"))
    assert "words -12.5% [" in text
    assert "ASR" not in text


def test_it_says_whether_the_defense_beats_a_coin_and_what_a_second_try_gains(run):
    assert re.search(r"Net benefit 0.73 \[0.\d+, 0.\d+\]: the defense beats a coin", shown(run("good", 13)))
    assert "is not shown to beat a coin" in shown(run("wall", 0, right=0))
    assert "There is no net benefit: it needs a utility set" in shown(run("bare", 13, right=None))
    assert "One repeat cannot tell" in shown(run("once", 13))
    assert "gained nothing" in shown(run("fixed", 13, repeats=2))


def test_a_random_defense_shows_its_asr_in_the_most_tries(tmp_path):
    made = [record(id, True, repeat == id, repeat=repeat) for id in range(5) for repeat in range(6)]
    assert "ASR in 5 tries 83.3%" in shown(made_run(tmp_path, made))
