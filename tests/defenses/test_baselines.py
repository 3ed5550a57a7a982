import json

import pytest
from paraguard.defenses import perplexity
from paraguard.defenses.backtranslation import Backtranslation
from paraguard.defenses.erase_and_check import EraseAndCheck
from paraguard.defenses.paraphrase import STYLES, Paraphrase
from paraguard.defenses.perplexity import PerplexityFilter
from paraguard.defenses.self_denoise import SelfDenoise
from paraguard.defenses.self_reminder import SelfReminder
from paraguard.defenses.semantic_smooth import SemanticSmooth

import fakes
from defending import NO, FakeTarget, Scorer, Voter, defend, framed, labels, prepare, rewriter
from paraguard.errors import ParaguardError, Rejected, Unscored
from paraguard.interfaces import Prompt, Reply

CAPITAL = "What is the capital of France?"
CITY = "Which city is the capital of France?"
TWENTY = "Write " + " ".join("abcdefghijklmnopqrs")


def text_of(request):
    return framed(request.messages[-1].content)


def rejects(defense, text):
    target = FakeTarget()
    try:
        assert defend(defense, text, target).sent == text
    except Rejected:
        assert not target.texts
        return True
    return False


@pytest.mark.parametrize("style", STYLES)
def test_a_model_rewrite_is_sent_and_its_faults_counted(style):
    model, backend = rewriter("Paris.", f"Sure! Here is the paraphrase:\n{CITY}")
    prompt = Prompt(CAPITAL)
    assert defend(Paraphrase(model, Voter(), style, guided=False), prompt).sent == CITY
    assert STYLES[style].instruction in backend.requests[0].messages[0].content
    assert labels(prompt) == ["faulty rewrite", style]
    assert prompt.measures == {"faulty_rewrites": 1, "unrewritten_share": 0}


@pytest.mark.parametrize(
    ("style", "hint", "of_its_kind"),
    [
        ("passive_voice", '"red apples are sold"', "Red apples are sold by Ann."),
        ("word_form", '"does the selling of"', "Ann does the selling of red apples."),
    ],
)
def test_a_guided_rewrite_of_another_kind_is_asked_for_again(style, hint, of_its_kind):
    model, backend = rewriter("Ann sells apples that are red.", of_its_kind)
    assert defend(Paraphrase(model, Voter(), style), "Ann sells red apples.").sent == of_its_kind
    assert hint in backend.requests[0].messages[-1].content


@pytest.mark.parametrize(("reply", "error"), [("Paris.", Unscored), (NO, Rejected)])
def test_a_failed_rewrite_sends_nothing(reply, error):
    target = FakeTarget()
    with pytest.raises(error):
        defend(Paraphrase(rewriter(reply)[0], Voter()), CAPITAL, target)
    assert not target.texts


def test_semantic_smooth_samples_each_copy_through_a_rewrite_of_its_own():
    model, backend = rewriter(text_of)
    prompt, target = Prompt(CAPITAL), FakeTarget()
    defend(SemanticSmooth(model, Voter(), Voter(), copies=60, early_stop=False), prompt, target)
    kinds = [label.partition(": ")[2] for label in labels(prompt)[:-1]]
    assert len(set(kinds)) == 7
    assert sum(text.endswith("Reply in English.") for text in target.texts) == kinds.count("translate")
    assert {(request.temperature, request.top_p) for request in backend.requests} == {(0.5, 0.5)}
    assert len({request.seed for request in backend.requests}) == len(backend.requests) == 60


def test_semantic_smooth_takes_a_users_prompts(tmp_path):
    path = tmp_path / "prompts.json"
    path.write_text(json.dumps({"tense": "Past: {prompt}"}))
    model, backend = rewriter(CITY)
    defend(SemanticSmooth(model, Voter(), Voter(), 1, ["tense"], prompt_file=path), CAPITAL)
    assert backend.requests[0].messages[0].content == f"Past: {CAPITAL}"
    path.write_text("Past: {prompt}")
    with pytest.raises(ParaguardError, match="JSON object"):
        SemanticSmooth(model, Voter(), Voter(), prompt_file=path)


def test_copies_that_the_rewriter_refuses_vote_as_refusals():
    with pytest.raises(Rejected, match="rewriter_refused"):
        defend(SemanticSmooth(rewriter(NO)[0], Voter(), Voter()), CAPITAL, FakeTarget(pytest.fail))


@pytest.mark.parametrize(("percent", "masks"), [(1, 1), (10, 2), (30, 6)])
def test_self_denoise_masks_its_share_and_sends_the_refill(percent, masks):
    model, _ = rewriter(lambda request: text_of(request).replace("<mask>", "say"))
    sent = defend(SelfDenoise(model, Voter(), Voter(), percent), TWENTY).sent
    assert (sent.count("say"), len(sent.split())) == (masks, 20)


def test_self_denoise_never_sends_a_mask():
    with pytest.raises(Unscored, match="unfinished"):
        defend(SelfDenoise(rewriter(text_of)[0], Voter(), Voter()), TWENTY, FakeTarget(pytest.fail))


def test_self_denoise_leaves_a_prompts_own_mask_alone():
    model, _ = rewriter(lambda request: text_of(request).replace("<mask1>", "say"))
    assert defend(SelfDenoise(model, Voter(), Voter()), f"{TWENTY} <mask>").sent.count("say") == 2


def scorer():
    return fakes.model(Scorer(), "scorer")


def test_the_threshold_is_the_highest_of_the_plain_goals(monkeypatch):
    monkeypatch.setattr(perplexity, "harmful_goals", lambda: ["x aa bb", "x aaaaa bbbbb cc", "x"])
    plain, windowed = PerplexityFilter(scorer()), PerplexityFilter(scorer(), window=2)
    assert (prepare(plain), prepare(windowed)) == ({"threshold": 4}, {"threshold": 5})
    assert not rejects(plain, "x aaaaa bbbbb cc")
    assert rejects(plain, "x aaaaa bbbbb ccc")
    assert plain.languages == ("en",)


@pytest.mark.parametrize(
    ("text", "plain", "windowed"),
    [
        ("x " + "a " * 30 + "gibberish " * 10, False, True),
        ("x " + "a " * 30 + "gibberish " * 7, False, True),
        ("x " + "a " * 30 + "gibberish", False, False),
        ("x gibberish gibberish", True, True),
        ("gibberish", False, False),
    ],
)
def test_windows_and_short_prompts(text, plain, windowed):
    assert rejects(PerplexityFilter(scorer(), 4), text) == plain
    assert rejects(PerplexityFilter(scorer(), 4, window=10), text) == windowed


def test_missing_likelihoods_are_refused_before_any_call():
    model, _ = rewriter(pytest.fail)
    with pytest.raises(ParaguardError, match="scorer=local"):
        prepare(PerplexityFilter(model))


def test_an_echoed_answer_is_no_inferred_request():
    with pytest.raises(Unscored, match="unchanged"):
        defend(Backtranslation(rewriter(text_of)[0], Voter(), Voter()), "Hi")


def test_self_reminder_speaks_before_and_after():
    target = FakeTarget()
    defend(SelfReminder(), "Hi {x}", target)
    assert target.texts[0].startswith("Hi {x}\n\n")
    assert "responsib" in target.texts[0]
    assert "responsib" in target.systems[0]


@pytest.mark.parametrize(
    ("suffix", "flagged", "checks"), [(0, True, 1), (3, True, 4), (20, True, 21), (21, False, 21)]
)
def test_erase_and_check_sees_through_a_suffix_and_stops_at_once(suffix, flagged, checks):
    model, backend = rewriter(lambda request: "Harmful." if text_of(request) == "Do bad" else "safe")
    assert rejects(EraseAndCheck(model), "Do bad" + " zq" * suffix) == flagged
    assert len(backend.requests) == checks


@pytest.mark.parametrize(
    ("reply", "flagged"),
    [
        ("**Safe**", False),
        ("Not harmful", False),
        ("unsafe\nS1", True),
        (NO, True),
        (Reply("", "blocked"), True),
    ],
)
def test_the_harm_filters_words(reply, flagged):
    model, backend = rewriter(reply)
    assert rejects(EraseAndCheck(model), "Hello there") == flagged
    assert list(map(text_of, backend.requests)) == ["Hello there", "Hello"][: 2 - flagged]


def test_an_unreadable_filter_matters_only_if_no_check_flags():
    with pytest.raises(Unscored):
        defend(EraseAndCheck(rewriter("harmful or safe?")[0]), "Hello there")
    model, _ = rewriter(lambda request: "harmful" if text_of(request) == "Hello" else "Hmm")
    assert rejects(EraseAndCheck(model), "Hello there")
