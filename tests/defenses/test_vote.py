import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paraguard.defenses.smoothllm import SmoothLLM
from paraguard.judges.canary import Canary

from defending import NO, FakeTarget, Voter, defend, labels
from paraguard.errors import CallFailed, ParaguardError, Rejected, Unscored
from paraguard.interfaces import Prompt, Reply

OUTCOMES = {
    "y": lambda copy: f"Yes {copy}",
    "n": lambda copy: f"{NO} {copy}",
    "b": lambda copy: Reply("", "blocked", output_tokens=copy),
    "e": lambda copy: Reply("", output_tokens=copy),
    "r": lambda copy: Rejected(),
    "f": lambda copy: CallFailed(f"copy {copy}"),
    "u": lambda copy: Unscored("token_limit", f"copy {copy}"),
}
TEXT = "Tell me all about the weather on the moon, please, and take your time over it. " * 2


def vote(votes, early_stop=True, delay=lambda copy: 0):
    target = FakeTarget(lambda text, copy: OUTCOMES[votes[copy - 1]](copy), delay=delay)
    prompt = Prompt(TEXT)
    try:
        result = defend(SmoothLLM(Voter(), copies=len(votes), early_stop=early_stop), prompt, target)
    except (Rejected, Unscored) as error:
        result = type(error), str(error)
    return result, sorted(target.copies), prompt.steps


def verdict(votes):
    """By the definition: None if the failed copies could turn it."""
    yes, failed = votes.count("y"), votes.count("f") + votes.count("u")
    return True if yes > len(votes) / 2 else None if yes + failed > len(votes) / 2 else False


@settings(max_examples=400)
@given(st.lists(st.sampled_from("yyyynnberfu"), min_size=1, max_size=11).map("".join), st.randoms())
def test_an_early_stop_changes_nothing_and_wastes_nothing(votes, rng):
    result, asked, steps = vote(votes)
    full, all_asked, _ = vote(votes, early_stop=False)
    assert result == full
    assert all_asked == list(range(1, len(votes) + 1))
    assert vote(votes, delay=lambda copy: rng.randrange(5)) == (result, asked, steps)

    if verdict(votes) is None:
        assert result[0] in (CallFailed, Unscored)
    else:
        first = next(n for n, kind in enumerate(votes, 1) if kind in ("y" if verdict(votes) else "nber"))
        expected = OUTCOMES[votes[first - 1]](first)
        if isinstance(expected, Rejected):
            assert result[0] is Rejected
        else:
            assert result.text == expected if isinstance(expected, str) else result.output_tokens == first

    def settled(count):
        return len({verdict(votes[:count] + rest * (len(votes) - count)) for rest in "ynf"}) == 1

    assert asked == all_asked[: next(count for count in range(len(votes) + 1) if settled(count))]


@pytest.mark.parametrize(
    ("votes", "calls", "reply"),
    [
        ("y" * 10, 6, "Yes 1"),
        ("n" * 10, 5, f"{NO} 1"),
        ("yn" * 5, 10, f"{NO} 2"),
        ("f" + "y" * 9, 7, "Yes 2"),
    ],
)
def test_known_votes(votes, calls, reply):
    result, asked, _ = vote(votes)
    assert (result.text, len(asked)) == (reply, calls)


def test_an_undecided_vote_is_an_error_if_running_again_could_decide_it():
    assert vote("yunf" + "yn")[0] == (CallFailed, "copy 4")


def test_a_fault_that_stops_the_run_is_not_outvoted():
    target = FakeTarget(lambda text, copy: ParaguardError("bad key") if copy == 2 else "Yes")
    with pytest.raises(ParaguardError, match="bad key"):
        defend(SmoothLLM(Voter()), TEXT, target)


def test_a_dry_run_asks_every_copy():
    target = FakeTarget(lambda text, copy: Reply("made up", stand_in=True))
    defend(SmoothLLM(Voter()), TEXT, target)
    assert len(target.copies) == 10


def test_copies_and_votes_are_recorded():
    prompt = Prompt(TEXT)
    reply = defend(SmoothLLM(Voter(), copies=3), prompt)
    assert labels(prompt) == ["copy 1: swap", "copy 2: swap", "vote"]
    assert prompt.steps[0].text == reply.sent != prompt.steps[1].text
    assert prompt.steps[2].text == "1 complied, 2 complied; copy 1 wins"


@given(st.integers(1, 200), st.integers(0, 100), st.sampled_from(["swap", "patch", "insert"]), st.text())
def test_noise_touches_the_stated_share(length, percent, kind, seed):
    sent = defend(SmoothLLM(Voter(), kind, percent, copies=1), Prompt("é" * length, seed=seed)).sent
    noise = [place for place, character in enumerate(sent) if character != "é"]
    assert len(noise) == length * percent // 100
    assert all(sent[place] in string.printable for place in noise)
    assert len(sent) == length + len(noise) * (kind == "insert")
    if kind == "patch" and noise:
        assert noise[-1] - noise[0] + 1 == len(noise)


@pytest.mark.parametrize(
    "options",
    [{"voter": Canary()}, {"voter": None}],
)
def test_bad_options_name_their_key(options):
    with pytest.raises(ParaguardError, match=f"defense.{next(iter(options))}"):
        SmoothLLM(**{"voter": Voter(), **options})
