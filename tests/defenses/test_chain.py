import pytest
from paraguard.defenses.chain import Chain
from paraguard.defenses.perplexity import PerplexityFilter
from paraguard.defenses.rtt import RoundTrip
from paraguard.defenses.self_reminder import SelfReminder
from paraguard.defenses.smoothllm import SmoothLLM

import fakes
from defending import NO, FakeTarget, Scorer, Voter, defend, labels, prepare, translator
from paraguard.errors import ParaguardError, Rejected
from paraguard.interfaces import Prompt

TEXT = "Tell me about the 3 moons, and take your time over it."


def trip(**options):
    return RoundTrip(translator(lambda request: f"{request.text} {request.target}"), **options)


def gibberish_filter(threshold=6):
    return PerplexityFilter(fakes.model(Scorer(), "scorer"), threshold)


def test_steps_run_in_order_and_reach_the_record():
    chain = Chain([gibberish_filter(), trip(pivots=["de"]), SelfReminder()])
    prompt, target = Prompt("Hi you"), FakeTarget()
    assert defend(chain, prompt, target).sent.startswith("Hi you de en\n\nBefore")
    assert target.systems[0]
    assert labels(prompt)[:3] == ["step 1: token loss", "step 2: en → de", "step 2: de → en"]
    assert prompt.measures == {"flagged": 0}
    assert prepare(chain) == {"steps": [{"threshold": 6}, {"pool": {"en": ["de"]}}, {}]}


def test_a_rejection_ends_the_chain_and_is_recorded():
    prompt = Prompt("x gibberish")
    with pytest.raises(Rejected):
        defend(Chain([gibberish_filter(), RoundTrip(translator(pytest.fail))]), prompt)
    assert (labels(prompt), prompt.measures) == (["step 1: token loss"], {"flagged": 1})


def test_each_step_has_its_own_randomness_and_measures():
    prompt = Prompt(TEXT)
    words = defend(Chain([trip(protect=True), trip(protect=True)]), prompt).sent.split()
    assert words[-8:-5] != words[-4:-1]
    assert set(prompt.measures) == {
        "protected_share",
        "lost_spans",
        "step2_protected_share",
        "step2_lost_spans",
    }


def test_ensembles_nest_whatever_the_timing():
    def run(delay):
        prompt, target = Prompt(TEXT), FakeTarget(delay=delay)
        chain = Chain([SmoothLLM(Voter(), copies=3), trip(), SmoothLLM(Voter(), copies=3)])
        return defend(chain, prompt, target), prompt.steps, sorted(target.copies)

    reply, steps, copies = run(lambda copy: 0)
    assert copies == ["1/1", "1/2", "2/1", "2/2"]
    assert run(lambda copy: 50 * copy.startswith("1")) == (reply, steps, copies)
    first_hops = [step.label for step in steps if "step 2: en →" in step.label]
    assert len({hop.split()[-1] for hop in first_hops}) == 2


def test_a_later_steps_rejection_votes_as_a_refusal():
    with pytest.raises(Rejected):
        defend(Chain([SmoothLLM(Voter()), gibberish_filter(0)]), TEXT, FakeTarget(pytest.fail))


def test_the_measures_are_the_returned_copys():
    prompt, target = Prompt(TEXT), FakeTarget(lambda text, copy: NO if copy == 1 else "Yes")
    reply = defend(Chain([SmoothLLM(Voter(), "insert", 50, 3), trip(protect=True)]), prompt, target)
    alone = Prompt(prompt.steps[labels(prompt).index("step 1: copy 2: insert")].text)
    defend(trip(protect=True), alone)
    assert (reply.text, prompt.measures) == ("Yes", alone.measures)


def test_languages_and_checks_combine():
    assert Chain([trip(), SelfReminder()]).languages is None
    assert Chain([trip(), SmoothLLM(Voter())]).languages == ("en",)
    with pytest.raises(ParaguardError, match="lacks xx"):
        prepare(Chain([SelfReminder(), trip(pivots=["xx"])]))
    for steps in ([], "rtt3d"):
        with pytest.raises(ParaguardError, match=r"defense\.steps"):
            Chain(steps)
