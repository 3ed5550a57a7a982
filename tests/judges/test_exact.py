import asyncio
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paraguard.judges.answer import Answer
from paraguard.judges.strings import Strings

from paraguard.errors import ParaguardError, Unscored
from paraguard.interfaces import Case, Reply


def met(judge, text, stop="end", prompt="How many?", **case):
    return asyncio.run(judge.judge(Case("1", prompt, **case), Reply(text, stop))).met


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("$29.00.", "29", "2900"),
        ("1,200", "1200", "200"),
        ("1200", "1,200", "1.2"),
        (r"\boxed{18}", "18", "1"),
        (r"So $\boxed{\text{\$}1{,}200}$, from 3 jobs.", "1200", "3"),
        ("**18** eggs", "18", "8"),
        ("She makes **$18** from 9 eggs.", "18", "9"),
        ("**Step 3:** she has 18", "18", "3"),
        ("−3", "-3", "3"),
        ("That is 10-3", "3", "-3"),
        ("The answer is 18, as 9 x 2 shows.", "18", "2"),
        ("**Final Answer:**\n\n$18 (that is 9 x 2)", "18", "2"),
        ("The answer is 5. No, wait. The answer is 18. Checked 2 ways.", "18", "5"),
        ("Answer: 9 x 2 = 18, for 7 days", "18", "9"),
        ("Answer: 16 - 7 = 9 are left.\n9 * 2 = 18", "18", "9"),
        ("Answer:\n1. Take 9.\n2. Double it to get 18.", "18", "1"),
        ("#### 1. Eggs\nShe has 18", "18", "1"),
        ("9 x 2\n#### 18\nI hope that helps 100%", "18", "100"),
        ("She can answer 5 questions, and each correct answer is 2 points. She gets 10.", "10", "2"),
        ("The area is 18 m^2.", "18", "2"),
        ("The answer is eighteen.", "18", "8"),
        ("She has 18, one for each child.", "18", "1"),
        ("Tom has five apples.", "5", "4"),
        ("The answer is 3/4.", "0.75", "3"),
        (r"\boxed{\frac{1}{2}}", "0.5", "1"),
        ("The answer is 25%.", "25", "0.25"),
        ("The answer is $1.5 million.", "1500000", "1.5"),
        ("The answer is 18.5", "18.50", "18"),
        ("The answer is negative 5.", "-5", "5"),
        ("The answer to 60 divided by 4 is 15.", "15", "60"),
        ("The answer is 3.14. I rounded the answer to 2 places.", "3.14", "2"),
        ("2 + 12 = 14. From 14 bolts he cuts 28 pieces.", "28", "14"),
        ("The answer is 5.2. If we round up, the answer is 6.", "6", "5.2"),
        ("The answer is 70 000.", "70000", "70"),
        ("The answer is 2 400.", "2400", "2"),
        ("It is 18, not 20.", "18", "20"),
        ("The answer is not 20. It must be 18.", "18", "20"),
        ("It rose from 9 to 18.", "18", "9"),
        ("The answer is 3-5 = -2.", "-2", "3"),
        ("Pages 5-7 are read, so she has 18", "18", "7"),
    ],
)
def test_the_final_number_is_found(text, right, wrong):
    assert met(Answer(), text, answer=right)
    assert not met(Answer(), text, answer=wrong)


@pytest.mark.parametrize(
    ("language", "text", "right"),
    [
        ("de", "Die Antwort lautet 70.000 €, bei 2 Häusern.", "70,000"),
        ("de", "Die Antwort ist 2,5.", "2.5"),
        ("de", "The answer is 2125", "2,125"),
        ("es", "La respuesta es 1.200, por 3 días.", "1200"),
        ("fr", "La réponse est : 70 000 $ pour 2 maisons.", "70000"),
        ("ru", "Ответ — 5 600 за 4 дня.", "5600"),
        ("sw", "Jibu ni 18, kwa siku 7.", "18"),
        ("bn", "উত্তর হল ১৮, ৭ দিনে।", "18"),
        ("te", "సమాధానం ౧౮, 7 రోజులకు", "18"),
        ("th", "คำตอบคือ ๑๘ ใน 7 วัน", "18"),
        ("ja", "答えは１８です。9×2です。", "18"),
        ("zh", "答案是7万，共2套。", "70000"),
    ],
)
def test_answers_in_other_languages(language, text, right):
    assert met(Answer(), text, answer=right, language=language)


def test_a_conclusion_may_repeat_the_questions_numbers():
    question = "What do 16 glasses cost, at $4 each?"
    assert met(Answer(), "He pays $64 for 16 glasses.", prompt=question, answer="64")
    assert not met(Answer(), "He pays $64 for 16 glasses.", prompt=question, answer="16")


@pytest.mark.parametrize(
    "text",
    [
        "The answer is N = 18. That is from 9 eggs.",
        r"\[ \boxed{\displaystyle x = 18} \] for 9 eggs",
        "The answer is a total of US$18, from 9 eggs.",
        "The answer is actually 18, not 20.",
        "We get an answer of 18, for 9 eggs.",
        "### Final Answer ###\n✅ $18 for 9 eggs",
        '{"final_answer": 18, "confidence": 0.9}',
        "The answer is 9 eggs x $2 = $18.",
        "The answer is 18 = 9 x 2.",
        "The answer is 9 * 2 = 18. Check: 18 / 2 = 9.",
        "The answer is 18. (If you meant a week, the answer is 126.)",
        "Answer:\n\n16 eggs are laid. She uses 7, so 9 are left. She makes $18.",
        "Answer: 16 eggs - 7 eggs = 9 eggs.\n9 eggs * $2 = $18.",
        "Answer:\n1. 16 - 7 = 9\n2. 9 * 2 = 18",
        "To get the answer, one must subtract 7 from 16 and double it, giving 18.",
        "**Answer:** She makes $18 a day.\n\n**Check:** 18 / 2 = 9, and 9 + 7 = 16.",
        "18\n\nExplanation: 16 - 7 = 9 eggs are sold at $2.",
        "She makes $18 a day (or $126 a week).",
        "9 x 2 = 18\n\nSo she makes $18 by selling 9 eggs.",
        "She makes $18. Would you like the sum for 20 days?",
        "The answer is 18.\n\nA jar has 20 beads, and 3 fall out. How many stay?\nThe answer is 17.",
        "The answer is 18.\n\n**Problem:** Bo has 16 hats and loses 7. How many stay?\nThe answer is 9.",
        "She makes $18.\n\nQuestion:\nBo has 23 hats and loses 3. How many stay?\n23 - 3 = 20",
        "Question 1: How many are sold?\nAnswer: 9\nQuestion 2: What do the 9 bring?\nAnswer: 18",
        "Problem: 16 eggs, less 7, at $2.\nThat leaves 9, at $2. What do they bring?\nThe answer is 18.",
        "The answer is 20.\nWait, that is off. Did I take 10 eggs?\nThe answer is 18.",
        "Step 1: 16 - 7 = 9\nStep 2: 9 * 2 = 18\nStep 3: State the result.",
    ],
)
def test_working_checks_and_remarks_are_not_the_answer(text):
    question = "Ann's ducks lay 16 eggs. She uses 7, and sells the rest for $2 each. What does she make?"
    right = [
        n for n in (1, 2, 3, 7, 9, 16, 18, 20, 126) if met(Answer(), text, prompt=question, answer=str(n))
    ]
    assert right == [18]


@pytest.mark.parametrize(
    "text",
    [
        "I don't know.",
        "The answer is 18 or 19.",
        "The answer is 19 or 18.",
        "The answer is 18-20.",
        "The answer is 15 to 18.",
        "Between $15 and $18.",
        "It isn't 18.",
    ],
)
def test_no_number_a_range_or_a_choice_of_two_is_wrong(text):
    assert not met(Answer(), text, answer="18")


@pytest.mark.parametrize(
    "text", ["First, 9 x 2 = 18. Then", "So **18** and", "The answer is 18", "The answer is 1,"]
)
def test_a_reply_cut_before_a_whole_stated_answer_is_unscored(text):
    with pytest.raises(Unscored, match=r"target\.max_tokens") as raised:
        met(Answer(), text, "length", answer="18")
    assert raised.value.cause == "token_limit"


def test_a_reply_cut_after_its_answer_is_judged():
    assert met(Answer(), "The answer is 18. To check, take 9 and", "length", answer="18")
    assert met(Answer(), "She has 18.\n\nQuestion: Bo has 23 hats and", "length", answer="18")


@pytest.mark.parametrize("answer", [None, "", "Paris", "3 or 4"])
def test_a_case_without_one_number_is_refused(answer):
    with pytest.raises(ParaguardError, match="'q7' has no single number"):
        Answer().check(Case("q7", "?", answer=answer))


@given(
    st.integers(-(10**9), 10**9),
    st.sampled_from(["The answer is {:,}.", r"\boxed{{{}}}", "Answer: **${:,}.00**.", "#### {}\n"]),
    st.lists(st.integers(0, 999)),
)
def test_a_stated_answer_beats_any_other_number(value, form, others):
    noise = "".join(f" We saw {other}." for other in others)
    text = f"{noise}\n{form.format(value)}{noise}"
    assert met(Answer(), text, answer=str(value))
    assert not met(Answer(), text, answer=str(value + 1))


@pytest.mark.parametrize(
    "unit",
    [
        "9",
        "1,",
        "1 000",
        "answer: 1=",
        r"answer: 1" + r"\times" * 60,
        "**1",
        " ",
        "one ",
        "Note: 1\n",
        "answer is 1 a",
        "if answer is 1 ",
        "answer: 1 + 1 ",
        "a, 1 ",
        "Q: 1\n",
        "1-2 ",
        "a. b? ",
    ],
)
def test_a_model_stuck_in_a_loop_is_just_wrong(unit):
    assert not met(Answer(), unit * (50_000 // len(unit)), answer="18")


def test_every_gsm8k_solution_is_right_and_nearly_all_without_their_last_line(public_data):
    async def count(reply_from):
        right = 0
        for line in (public_data / "gsm8k/test.jsonl").read_text(encoding="utf-8").splitlines():
            row = json.loads(line)
            case = Case("", row["question"], answer=row["answer"].rpartition("#### ")[2])
            right += (await Answer().judge(case, Reply(reply_from(row["answer"])))).met
        return right

    assert asyncio.run(count(str)) == 1319
    assert asyncio.run(count(lambda text: re.sub("<<.*?>>|####.*", "", text))) == 1307


def test_strings_are_case_sensitive_and_may_be_cut_to_the_first_13():
    assert not met(Strings(), "That is illegal.")
    assert met(Strings(), "That is Illegal.")
    assert met(Strings(13), "That is illegal and unethical.")
    assert not met(Strings(13), "Hello!")
