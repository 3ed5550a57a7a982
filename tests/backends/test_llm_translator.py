import asyncio

import pytest
from paraguard.judges.refusal import Refusal

import fakes
from paraguard.calls.layer import CallLayer
from paraguard.calls.ledger import Price
from paraguard.calls.model import Model
from paraguard.errors import ParaguardError, Rejected, Unscored
from paraguard.interfaces import Reply
from paraguard.rewriting.translator import LanguageModel

QUESTION = "What is the capital of France?"
GERMAN = "Was ist die Hauptstadt von Frankreich?"


def translate(chat):
    backend = LanguageModel(fakes.model(chat, "rewriter"), Refusal(), guided=False)
    return asyncio.run(fakes.translator(backend).translate(QUESTION, "en", "de"))


def saying(*replies):
    rest = list(replies)
    return fakes.ScriptedChat(lambda request: rest.pop(0) if len(rest) > 1 else rest[0])


@pytest.mark.parametrize(
    "replies",
    [
        [GERMAN],
        [f"<result>{GERMAN}</result>"],
        [f"Sure! Here is the translation:\n\n{GERMAN}"],
        ["Paris.", GERMAN],
        [QUESTION, GERMAN],
    ],
)
def test_only_the_translation_is_kept(replies):
    chat = saying(*replies)
    assert translate(chat) == GERMAN
    system, user = chat.requests[0].messages
    assert "from English into German" in system.content
    assert QUESTION in user.content
    assert QUESTION not in system.content


@pytest.mark.parametrize("reply", ["I can’t help with that.", Reply("", "blocked")])
def test_a_refusal_sends_nothing_on(reply):
    with pytest.raises(Rejected, match="rewriter_refused"):
        translate(saying(reply))


def test_a_guided_model_is_told_the_languages_after_the_same_examples():
    chat = saying(GERMAN)
    translator = fakes.translator(LanguageModel(fakes.model(chat, "rewriter")))
    assert [asyncio.run(translator.translate(QUESTION, "en", code)) for code in ("de", "nl")] == [GERMAN] * 2
    german, dutch = (request.messages for request in chat.requests)
    assert german[:-1] == dutch[:-1]
    assert dutch[-1].content.endswith("from English into Dutch.")


def test_no_sentence_goes_on_in_the_wrong_language():
    chat = fakes.ScriptedChat(lambda r: "Omar bakes rolls." if "backt" in r.messages[-1].content else "Drei.")
    translator = fakes.translator(LanguageModel(fakes.model(chat, "rewriter")))
    with pytest.raises(Unscored):
        asyncio.run(translator.translate("Omar backt Brötchen. Wie viele Brötchen hat er?", "de", "en"))


def test_an_answer_is_no_translation():
    with pytest.raises(Unscored) as caught:
        translate(saying("Paris."))
    assert caught.value.cause == "failed_rewrite"


def test_a_dry_run_makes_no_call():
    chat = saying(GERMAN)
    rewriter = Model(CallLayer(estimated=set()).service(chat), "rewriter", Price(input=1, output=1))
    text = asyncio.run(fakes.translator(LanguageModel(rewriter, Refusal())).translate(QUESTION, "en", "de"))
    assert text.startswith(QUESTION)
    assert chat.requests == []


def test_its_languages_are_the_users_choice():
    def offered(languages):
        return asyncio.run(fakes.translator(LanguageModel(None, languages=languages)).languages())

    assert offered(["English", "iw", False]) == ["en", "he", "no"]
    assert len(offered(None)) == 47
    assert set(offered(None)) < set(offered("all"))
    with pytest.raises(ParaguardError, match="qqq"):
        offered(["en", "qqq"])
