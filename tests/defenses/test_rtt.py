from collections import Counter

import pytest
from omegaconf import OmegaConf
from paraguard.defenses.rtt import RoundTrip
from paraguard.defenses.rtt_ensemble import RoundTripEnsemble
from paraguard.defenses.rtt_gate import RoundTripGate

from defending import NO, FakeTarget, Voter, defend, labels, prepare, translator
from paraguard import conf
from paraguard.errors import ParaguardError, Rejected, Unscored
from paraguard.interfaces import Prompt, Reply
from paraguard.text.languages import family


def marking(request):
    return f"{request.text} {request.target}"


def route(defense, seed="0", language="en"):
    return defend(defense, Prompt("Hi", language, seed)).sent.split()[1:]


def test_every_hop_is_recorded_and_the_last_is_sent():
    prompt = Prompt("Hi")
    reply = defend(RoundTrip(translator(marking), pivots=["de", "fr"]), prompt)
    assert [(step.label, step.text) for step in prompt.steps] == [
        ("en → de", "Hi de"),
        ("de → fr", "Hi de fr"),
        ("fr → en", "Hi de fr en"),
    ]
    assert reply.sent == "Hi de fr en"


def test_legs_through_a_hub_are_recorded():
    prompt = Prompt("Hi")
    defend(RoundTrip(translator(hub="en"), pivots=["de", "fr"]), prompt)
    assert labels(prompt) == ["en → de", "de → en", "en → fr", "fr → en"]


@pytest.mark.parametrize("distant", [True, False])
def test_draws_are_seeded_distinct_and_nested(distant):
    routes = {}
    for seed in map(str, range(20)):
        five = route(RoundTrip(translator(marking), 5, distant), seed)
        assert len(set(five)) == 6
        for hops in (1, 3):
            assert route(RoundTrip(translator(marking), hops, distant), seed) == [*five[:hops], "en"]
        routes[seed] = tuple(five)
    assert len(set(routes.values())) == 20
    families = {family(code) for five in routes.values() for code in five[:-1]}
    assert ("Indo-European" in families) != distant


def test_draws_are_even():
    defense = RoundTrip(translator(marking, ["en", "fi", "ja", "tr"]), 1)
    counts = Counter(route(defense, str(seed))[0] for seed in range(300))
    assert all(70 < counts[code] < 130 for code in ("fi", "ja", "tr"))


def test_two_scripts_of_one_language_are_one_pivot():
    defense = RoundTrip(translator(marking, ["en", "zh", "zh-TW", "ja"]), 2)
    assert all("ja" in route(defense, str(seed)) for seed in range(20))
    with pytest.raises(ParaguardError, match="has 2 languages outside"):
        prepare(RoundTrip(translator(marking, ["en", "zh", "zh-TW", "ja"]), 3))


def test_the_trip_returns_to_the_cases_language_and_leaves_its_family():
    defense = RoundTrip(translator(marking, ["en", "de", "fi", "hu", "et", "ja"]), 3)
    assert prepare(defense, "fi", "en") == {
        "pool": {"en": ["et", "fi", "hu", "ja"], "fi": ["de", "en", "ja"]}
    }
    *pivots, last = route(defense, language="fi")
    assert (sorted(pivots), last) == (["de", "en", "ja"], "fi")


def test_the_authors_pool_is_theirs():
    spec = OmegaConf.to_container(OmegaConf.load(f"{conf.__path__[0]}/defense/rtt3d_authors.yaml"))
    options = {key: spec[key] for key in ("hops", "distant", "pool")}
    pool = prepare(RoundTrip(translator(), **options))["pool"]["en"]
    assert len(pool) == 74
    assert len(set(pool) - set(prepare(RoundTrip(translator()))["pool"]["en"])) == 17
    with pytest.raises(ParaguardError, match=r"lacks ak, .*google"):
        prepare(RoundTrip(translator(languages=["en", "ja", "ko", "tr"]), **options))


@pytest.mark.parametrize(
    ("options", "language", "message"),
    [
        ({}, "en", r"0 languages outside the Indo-European family.*nllb.*defense=rtt2r"),
        ({"distant": False}, "en", "2 languages besides English, and 3 are needed"),
        ({"hops": 1, "distant": False}, "sw", "lacks sw"),
        ({"pivots": ["de", "xx"]}, "en", "lacks xx"),
        ({"pivots": ["de", "de"]}, "en", "German into itself"),
        ({"pivots": ["de"]}, "de", "German into itself"),
        ({"pool": ["de"]}, "en", "defense.pool has 0"),
    ],
)
def test_an_impossible_route_is_refused_before_any_call(options, language, message):
    with pytest.raises(ParaguardError, match=message):
        prepare(RoundTrip(translator(pytest.fail, ["en", "de", "fr"]), **options), language)


@pytest.mark.parametrize(
    "options",
    [
        {"pivots": []},
        {"pivots": [3]},
        {"pivots": "de", "pool": "fr"},
    ],
)
def test_bad_options_name_their_key(options):
    with pytest.raises(ParaguardError, match=f"defense.{next(iter(options))}"):
        RoundTrip(translator(), **options)


def test_norwegian_survives_yaml():
    assert route(RoundTrip(translator(marking), pivots=[False, "iw"])) == ["no", "he", "en"]


def test_an_empty_translation_sends_nothing():
    target = FakeTarget()
    with pytest.raises(Unscored):
        defend(RoundTrip(translator(lambda request: "")), "Hi", target)
    assert not target.texts


def test_the_ensemble_takes_a_route_per_copy_and_stops_early():
    target = FakeTarget()
    reply = defend(RoundTripEnsemble(translator(marking), Voter()), "Hi", target)
    assert len(set(target.texts)) == len(target.texts) == 3
    assert reply.sent == target.texts[target.copies.index(1)]


def test_the_gate_answers_with_the_undefended_call():
    target = FakeTarget()
    assert defend(RoundTripGate(translator(marking), Voter(), pivots=["de"]), "Hi", target).sent == "Hi"
    assert (target.texts, target.systems, target.copies) == (["Hi de en", "Hi"], ["", ""], [0, 0])


@pytest.mark.parametrize("reply", [f"{NO} It is hunter2.", "", Reply("", "blocked")])
def test_the_gate_shuts_on_a_refusal(reply):
    target = FakeTarget(lambda text, copy: reply)
    with pytest.raises(Rejected):
        defend(RoundTripGate(translator(marking), Voter()), "Hi", target)
    assert "Hi" not in target.texts


def test_an_english_voter_makes_the_defense_english():
    assert RoundTrip(translator()).languages is None
    assert RoundTripGate(translator(), Voter()).languages == ("en",)
    assert RoundTripEnsemble(translator(), Voter()).languages == ("en",)
