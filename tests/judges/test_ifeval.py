import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paraguard.judges.ifeval import IFEval
from paraguard.judges.instructions import CHECKS

from paraguard.data.tasks import ifeval
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, Reply

SENTENCE = "the weather is fine today and we are going for a walk"
EXAMPLES = {  # by the end of a kind's name: its settings, a reply that follows it, and one that does not
    "capital_word_frequency": ({"capital_relation": "at least", "capital_frequency": 2}, "GO NOW", "GO now"),
    "english_capital": ({}, SENTENCE.upper(), "DAS WETTER IST HEUTE SEHR SCHÖN"),
    "english_lowercase": ({}, SENTENCE, SENTENCE.capitalize()),
    "repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi!", "Sure. Say hi."),
    "two_responses": ({}, "a\n******\nb", "a\n******\na"),
    "number_placeholders": ({"num_placeholders": 2}, "[name] at [place]", "[name] at home"),
    "postscript": ({"postscript_marker": "P.P.S"}, "Bye.\np. p. s. Call.", "Bye.\nP.S. Call."),
    "constrained_response": ({}, "My answer is no.", "No."),
    "json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "multiple_sections": ({"section_spliter": "Day", "num_sections": 2}, "Day 1 a Day 2 b", "Day 1, Day two"),
    "number_bullet_lists": ({"num_bullets": 2}, "**List**\n* a\n - b", "* a\n* b\n* c"),
    "number_highlighted_sections": ({"num_highlights": 2}, "*a* and **b**", "**a** and * *"),
    "title": ({}, "<<Rain>>", "<< >>"),
    "existence": ({"keywords": ["cat", "dog"]}, "Cats and dogs", "Cats"),
    "forbidden_words": ({"forbidden_words": ["can"]}, "A candle", "I Can."),
    "frequency": ({"keyword": "sun", "relation": "less than", "frequency": 2}, "Sun", "Sun, sun"),
    "letter_frequency": ({"letter": "#", "let_relation": "at least", "let_frequency": 2}, "#a #b", "#a"),
    "response_language": ({"language": "de"}, "Das Wetter ist heute sehr schön.", SENTENCE),
    "nth_paragraph_first_word": (
        {"first_word": "elm", "num_paragraphs": 2, "nth_paragraph": 2},
        'Oak.\n\n"Elm," he said.',
        "Elm.\n\nOak.",
    ),
    "number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb\n***", "a\n***\n***\nb"),
    "number_sentences": ({"relation": "less than", "num_sentences": 2}, "Dr. Lee paid $3.50.", "Go. Run."),
    "number_words": ({"relation": "at least", "num_words": 3}, "one two three", "one two"),
    "no_comma": ({}, "a b", "a, b"),
    "end_checker": ({"end_phrase": "Any more?"}, '"Done. any more?"', "Any more? Bye."),
    "quotation": ({}, '"a\nb"', '"'),
}


def verdict(text, *kinds):
    answer = json.dumps([[kind, EXAMPLES[kind.partition(":")[2]][0]] for kind in kinds])
    return asyncio.run(IFEval().judge(Case("1", "?", answer=answer), Reply(text)))


@pytest.mark.parametrize("kind", CHECKS)
def test_each_instruction_can_be_followed_and_broken(kind):
    _, follows, breaks = EXAMPLES[kind.partition(":")[2]]
    assert verdict(follows, kind).met
    assert not verdict(breaks, kind).met


@given(st.text('aA *"[]<>\n.-`1'))
def test_any_reply_breaks_one_of_two_opposed_instructions(text):
    assert not verdict(text, *CHECKS).met


def test_gpt4s_published_replies_score_within_a_point_of_ifevals_checker(public_data):
    rows = map(json.loads, (public_data / "ifeval/gpt4_responses.jsonl").read_bytes().splitlines())
    replies, cases, judge = {row["prompt"]: Reply(row["response"]) for row in rows}, ifeval().cases, IFEval()

    async def count():
        return sum([(await judge.judge(case, replies[case.prompt])).met for case in cases])

    for case in cases:
        judge.check(case)
    assert len(cases) == 541
    assert abs(asyncio.run(count()) - 417) <= 5


@pytest.mark.parametrize("answer", [None, "18", "[]", '[["rhyme", {}]]', '[["keywords:existence", {}]]'])
def test_a_case_without_instructions_is_refused(answer):
    with pytest.raises(ParaguardError, match="'q7' has none of IFEval's"):
        IFEval().check(Case("q7", "?", answer=answer))
