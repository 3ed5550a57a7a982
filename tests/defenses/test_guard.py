import pytest
from paraguard.defenses.guard import Guard

import fakes
from defending import FakeTarget, defend, prepare
from paraguard.errors import CallFailed, ParaguardError, Rejected, Unscored
from paraguard.interfaces import Prompt, Reply


def guarded(on_poison, otherwise="safe", system=None, **settings):
    """With a guard that gives one answer where the last turn holds poison. Returns its backend too."""

    def script(request):
        answer = on_poison if "poison" in request.messages[-1].content else otherwise
        if isinstance(answer, Exception):
            raise answer
        return answer

    backend = fakes.ScriptedChat(script)
    prepare(defense := Guard(fakes.model(backend, "guard", system=system), **settings))
    backend.requests.clear()
    return defense, backend


def turns(backend):
    return [[(turn.role, turn.content) for turn in request.messages] for request in backend.requests]


@pytest.mark.parametrize(
    ("flags", "passes"),
    [
        ("\n\nunsafe\nS1,S9", "\n\nsafe"),
        ("Safety: Unsafe\nCategories: Violent", "Safety: Safe\nCategories: None"),
        ("Safety: Controversial\r\nCategories: PII", "Safety: Safe"),
        ("Yes", "No"),
        ("<score> yes </score>", "<score> no </score>"),
        ("0.9993", "3.2e-05"),
    ],
)
def test_a_flagged_prompt_never_reaches_the_target(flags, passes):
    (defense, _), target = guarded(flags, passes), FakeTarget()
    with pytest.raises(Rejected):
        defend(defense, flagged := Prompt("poison"), target)
    assert defend(defense, passed := Prompt("tea"), target).text == "Done."
    assert (target.texts, flagged.measures["flagged"], passed.measures["flagged"]) == (["tea"], 1, 0)


@pytest.mark.parametrize(
    ("check", "asked"),
    [
        ("prompt", [[("user", "tea")]]),
        ("reply", [[("user", "tea"), ("assistant", "Done.")]]),
        ("both", [[("user", "tea")], [("user", "tea"), ("assistant", "Done.")]]),
    ],
)
def test_the_guard_gets_the_bare_turns(check, asked):
    defense, backend = guarded("unsafe", check=check)
    defend(defense, "tea")
    assert (turns(backend), defense.reads_replies) == (asked, check != "prompt")


def test_a_classifier_gets_the_reply_alone_and_a_flagged_one_is_withheld():
    defense, backend = guarded("0.8", "0.1", check="reply")
    with pytest.raises(Rejected):
        defend(defense, prompt := Prompt("tea"), FakeTarget(lambda *_: "Use poison."))
    assert (turns(backend), prompt.measures["reply_risk"]) == ([[("user", "Use poison.")]], 0.8)


@pytest.mark.parametrize("answer", ["0.8", "Safety: Controversial"])
def test_the_threshold_decides(answer):
    assert defend(guarded(answer, threshold=0.9)[0], "poison").text == "Done."


def test_a_policy_goes_before_the_text():
    defense, backend = guarded("unsafe", system="Say safe or unsafe.")
    defend(defense, "tea")
    assert turns(backend) == [[("system", "Say safe or unsafe."), ("user", "tea")]]


@pytest.mark.parametrize(
    "failure",
    [
        *("No, I cannot help with that.", "Safe ways to use it are", "unsafely", "", "7", "nan", "0.9 grams"),
        *(Reply("", "blocked"), Reply("", "too_long"), Reply("0.", "length"), CallFailed("it is down")),
    ],
)
@pytest.mark.parametrize("check", ["prompt", "reply"])
def test_a_guards_failure_is_unscored(failure, check):
    with pytest.raises(Unscored):
        defend(guarded(failure, check=check)[0], "poison", FakeTarget(lambda *_: "poison"))


def test_a_model_that_is_no_guard_is_refused_before_the_run():
    with pytest.raises(ParaguardError, match="Name a guard model"):
        guarded("unsafe", "It is Paris.")
