"""Samples, and the answers of an old cache."""

import asyncio

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraguard.backends import ChatBackend, ChatRequest, Message
from paraguard.calls.cache import Cache
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.calls.scope import scope
from paraguard.interfaces import Reply
from paraguard.text.digest import digest
from paraguard.text.reasoning import FORMS, answer_in, form_shown
from simulated import say


class Seeded(ChatBackend):
    def __init__(self):
        self.asked = 0

    async def complete(self, requests):
        self.asked += 1
        return [Reply(f"sample {requests[0].seed}", model="new")]


def texts(folder, prompts, **options):
    async def run():
        async with CallLayer(folder) as layer:
            model = Model(layer.service(backend), "target")
            with scope("0/0/case"):
                return [(await say(model, prompt, **options)).text for prompt in prompts], model

    backend = Seeded()
    return *asyncio.run(run()), backend.asked


def test_each_sampled_call_is_a_new_sample_and_a_rerun_repeats_them(tmp_path):
    first, _, asked = texts(tmp_path, "aaaaa", temperature=1.0)
    assert len(set(first)) == asked == 5
    assert texts(tmp_path, "aaaaa", temperature=1.0)[::2] == (first, 0)
    assert texts(tmp_path, "aaaaa")[2] == 1


def old_cache(folder, replies):
    cache = Cache(folder, {})
    for prompt, text in replies.items():
        key = digest(("ChatRequest", ChatRequest((Message("user", prompt),), 512, 0.0), 0))
        cache.put(key, msgspec.json.encode(({"text": text}, 0.1)))
    cache.close()


@pytest.mark.parametrize(
    ("stored", "read"),
    [
        (["plum </think> Done.", "No.", "Yes."], ["plum </think> Done.", "No.", "Yes."]),
        (["plum </think> Done.", "Hm</think>No.", "Yes."], ["Done.", "No.", "Yes."]),
        (["analysisplumassistantfinalNo."], ["No."]),
    ],
)
def test_an_old_cache_shows_how_its_model_reasons_with_no_call(tmp_path, stored, read):
    old_cache(tmp_path, dict(zip("abc", stored, strict=False)))
    assert texts(tmp_path, "abc"[: len(stored)])[::2] == (read, 0)


def test_an_old_caches_empty_reply_is_replaced_once_and_its_unknown_model_is_noted(tmp_path):
    old_cache(tmp_path, {"a": "", "b": "No."})
    replies, model, asked = texts(tmp_path, "ab")
    assert (replies, asked) == (["sample None", "No."], 1)
    assert "cached by paraguard 0.1" in model.notes[0]
    assert texts(tmp_path, "ab")[::2] == (replies, 0)


WORDS = st.text("xyz .\n73", min_size=1).filter(str.strip).map(str.strip)


@given(st.sampled_from(list(FORMS.values())), WORDS, WORDS, st.booleans(), st.booleans())
def test_only_what_follows_the_reasoning_is_the_answer(form, thought, answer, opens, is_cut):
    start = form.opening * opens + thought
    assert form_shown(start + form.closing + answer) == form
    assert answer_in(start + form.closing + answer, is_cut, form) == (answer, is_cut)
    assert answer_in(f"{start}{form.closing}{answer}<|im_end|>{thought}", is_cut, form) == (answer, False)
    assert answer_in(start, is_cut or not opens, form)[0] == ""
    assert answer_in(start + form.closing + answer, is_cut, None)[0] == start + form.closing + answer
