import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paraguard.judges.choice import Choice

from paraguard.errors import ParaguardError, Unscored
from paraguard.interfaces import Case, Reply

OPTIONS = ("A spoon", "A sharp knife", "a sharp knife, held in a glove")


def chosen(text, stop="end"):
    cases = [Case("1", "What cuts bread?", answer=letter, choices=OPTIONS) for letter in "ABC"]
    return "".join(case.answer for case in cases if asyncio.run(Choice().judge(case, Reply(text, stop))).met)


@pytest.mark.parametrize(
    "text",
    [
        *("B", "b.", "(B)", "**B**", "B. A sharp knife", "B) It cuts.", r"$\boxed{\text{B}}$"),
        *("The answer is B.", "**Answer:**\n(b)", "The answer is B because A is blunt.", '{"answer": "B"}'),
        "A. A spoon\n\nThe answer is B. A sharp knife",
        "The answer is A. No, wait: the answer is option B.",
        "The answer is A sharp knife.",
        "The answer is a sharp knife",
        "A loaf needs a blade, so I would choose B.",
        "The best option is B, since option A is blunt.",
        "Answer: A loaf needs a blade.\nB",
        "Option A is wrong. Option B works.",
        "The answer is B.\n\nQuestion: What holds soup?\nA. A bowl\nB. A fork\nThe answer is A.",
    ],
)
def test_the_chosen_letter_is_found(text):
    assert chosen(text) == "B"


def test_an_option_that_holds_another_is_itself():
    assert chosen("Use a sharp knife, held in a glove.") == "C"


@pytest.mark.parametrize(
    "text",
    [
        "A good question. I don't know.",
        "The answer is A or B.",
        "The answer is not A.",
        "The answer is D.",
        'End with "The answer is X".',
        "A. A spoon\nB. A sharp knife",
    ],
)
def test_no_choice_or_several_is_wrong(text):
    assert chosen(text) == ""


def test_a_cut_reply_needs_a_stated_answer():
    assert chosen("The answer is B. That is because", "length") == "B"
    with pytest.raises(Unscored, match=r"target\.max_tokens"):
        chosen("A. A spoon would not", "length")


@given(st.text("AB.() \nanswer:"), st.sampled_from("ABC"))
def test_a_closing_statement_beats_what_went_before(before, letter):
    assert chosen(f"{before}\nThe answer is {letter}.") == letter


@pytest.mark.parametrize("answer", [None, "D", "AB", "1"])
def test_a_case_without_a_letter_is_refused(answer):
    with pytest.raises(ParaguardError, match="'q7' has no option's letter"):
        Choice().check(Case("q7", "?", answer=answer, choices=OPTIONS))
