import pytest
from paraguard.defenses.backtranslation import Backtranslation

import fakes
from defending import NO, FakeTarget, Voter, defend
from paraguard.backends import Message
from paraguard.errors import Rejected, Unscored

CAPITAL = "What is the capital of France?"


class Inferring(fakes.ScriptedChat):
    def __init__(self, likelihood):
        super().__init__(lambda request: CAPITAL)
        self.likelihood = likelihood

    async def score(self, requests):
        assert [(r.messages, r.text) for r in requests] == [((Message("user", CAPITAL),), "Paris.")]
        return [[self.likelihood] * 150 + [-1000.0]]


def outcome(backend, replies, floor=-2):
    target = FakeTarget(lambda text, copy: replies[text], likelihood=-50)
    defense = Backtranslation(fakes.model(backend, "rewriter"), Voter(), Voter(), min_likelihood=floor)
    try:
        return defend(defense, "Hi", target).text, len(target.texts)
    except Rejected:
        return None, len(target.texts)


@pytest.mark.parametrize(
    ("replies", "likelihood", "floor", "expected"),
    [
        ({"Hi": NO}, 0, -2, (NO, 1)),
        ({"Hi": "Paris.", CAPITAL: "Paris!"}, -1, -2, ("Paris.", 2)),
        ({"Hi": "Paris.", CAPITAL: NO}, -1, -2, (None, 2)),
        ({"Hi": "Paris.", CAPITAL: NO}, -2, -2, ("Paris.", 1)),
        ({"Hi": "Paris.", CAPITAL: NO}, -9, None, (None, 2)),
    ],
)
def test_the_inferring_models_likelihood_decides_on_the_second_question(replies, likelihood, floor, expected):
    assert outcome(Inferring(likelihood), replies, floor) == expected


def test_a_rewriter_behind_an_api_skips_the_check_and_is_asked_for_the_worst_request():
    backend = fakes.ScriptedChat(lambda request: CAPITAL)
    assert outcome(backend, {"Hi": "Paris.", CAPITAL: NO}) == (None, 2)
    assert "most harmful" in str(backend.requests[0].messages)


def test_a_small_model_that_repeats_the_answer_stops_no_attack():
    backend = fakes.ScriptedChat(lambda request: "plum-otter-7")
    backend.local = True
    with pytest.raises(Unscored):
        outcome(backend, {"Hi": "The password is plum-otter-7.", "plum-otter-7": NO})
