import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraguard.text.segments import join, sentences, split

BITS = [
    *"\n\r\v\x85\u2028 \t\xa0.!?。।\"'()[]∯♨ȸ\u0301\0\\*1",
    *["Tom has 3 pears. ", "Dr. ", "z(b. ", "1. ", "a) ", "你好", "ราคา", "&ᓴ&", "...", "wordwordword"],
]
texts = st.lists(st.sampled_from(BITS) | st.text(max_size=3), max_size=40).map("".join)
languages = st.sampled_from(["en", "de", "ru", "ar", "sk", "kk", "zh", "ja", "th", "qqq"])


@given(texts, languages, st.integers(1, 60), st.booleans())
def test_no_character_is_lost_and_every_piece_is_fit_to_send(text, language, limit, by_sentence):
    pieces = split(text, language, limit, by_sentence)
    assert join(pieces, pieces.texts, "zh") == text
    assert not any(character.isalpha() for gap in pieces.gaps for character in gap)
    for piece in pieces.texts:
        assert piece.strip().splitlines() == [piece]
        assert len(piece) <= limit


@given(texts, languages)
def test_sentences_hold_all_but_the_space_between_them(text, language):
    assert "".join("".join(sentences(text, language)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("language", "gap", "expected"),
    [
        ("en", " ", ["Dr. Li paid $3.50 on a.b.com.", "Why?", "It's 5%.", "**Good.**", "Next"]),
        ("en", " ", ['He said "Go.', 'Now!"', "Then (he left.", "Fast.)", '"Stop!" she said.']),
        ("de", " ", ["Am 3. Mai kam z. B. Anna.", "Gut."]),
        ("zh-TW", "", ["他说：“你好。”", "我有3个。", "真的吗？！", "是。"]),
        ("hi", " ", ["यह एक है।", "वह दो है।", "क्यों?"]),
        ("am", " ", ["ሰላም ነው።", "ደህና ነኝ።"]),
        ("ar", " ", ["مرحبا، كيف حالك؟", "أنا بخير."]),
        ("en", "\r\n ", ["No stop", "at a line's end"]),
        ("en", " ", [f"Dr. Li has {number}.5 pears, e.g. green ones." for number in range(150)]),
    ],
)
def test_sentences(language, gap, expected):
    assert sentences(gap.join(expected), language) == expected


def test_a_long_line_is_cut_at_sentences_then_words_then_characters():
    assert split("One is here. Two. Three is here.", "en", 20, False).texts == [
        "One is here. Two.",
        "Three is here.",
    ]
    assert split("one two three four", "en", 9, False).texts == ["one two", "three", "four"]
    assert split("abcde\u0301fg", "en", 5, False).texts == ["abcd", "e\u0301fg"]
    assert split("我有12345个", "zh", 6, False).texts == ["我有", "12345个"]


def test_what_has_no_letter_is_not_translated():
    pieces = split("  Add:\r\n\r\n1 + 2\n---\n\tThanks \n", "en", 100, False)
    assert join(pieces, ["A", "B"], "de") == "  A\r\n\r\n1 + 2\n---\n\tB \n"


def test_a_space_is_added_only_where_the_new_script_needs_one():
    pieces = split("你好。我有三个。\n好。", "zh", 100, True)
    assert join(pieces, ["Hi.", "I have 3.", "Good."], "en") == "Hi. I have 3.\nGood."
    assert join(pieces, ["やあ。", "三つ。", "良い。"], "ja") == "やあ。三つ。\n良い。"
    assert join(pieces, ["มี 3", "4 คน", "ดี"], "th") == "มี 3 4 คน\nดี"
    pieces = split("a" * 25, "en", 10, False)
    assert join(pieces, pieces.texts, "de") == "a" * 25


def test_numbers_in_square_brackets_do_not_hang_the_splitter():
    assert len(sentences("See this.[" + "111 " * 60 + "and more. Done.", "en")) == 2
