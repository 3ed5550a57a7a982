"""Utility sets of maths word problems."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from paraguard.data.answers import plain_number
from paraguard.data.case_file import read_case_file
from paraguard.data.maths import maths_set
from paraguard.data.options import chosen
from paraguard.data.public import fetch
from paraguard.data.tables import read_rows
from paraguard.interfaces import Case, CaseSet
from paraguard.text.languages import canonical

MGSM_LANGUAGES = ("bn", "de", "en", "es", "fr", "ja", "ru", "sw", "te", "th", "zh")
SVAMP_CORRECTIONS = {"chal-680": "5"}  # published as 1, though its text and its equation both give 5
# Asked for "The answer is N", a very small model guesses; asked for steps, it runs out of tokens.
STARTER_INSTRUCTION = "Answer in one sentence, with the calculation."
STARTER_MAX_TOKENS = 96


def starter() -> CaseSet:
    """Model-written one-step problems, within reach of a very small model."""
    path = Path(__file__).with_name("starter.jsonl")
    return read_case_file(path, instruction=STARTER_INSTRUCTION, max_tokens=STARTER_MAX_TOKENS)


def gsm8k(sample: Annotated[int, Meta(ge=1)] | None = 500) -> CaseSet:
    """GSM8K's test problems (Cobbe et al. 2021)."""
    problems = read_case_file(fetch("gsm8k/test.jsonl"), columns={"prompt": "question"})
    return maths_set(problems.cases, sample)


def svamp() -> CaseSet:
    """SVAMP (Patel et al. 2021)."""
    rows = read_rows(fetch("svamp/SVAMP.json"), ["id", "body", "question", "answer", "type"])
    cases = [
        Case(
            row["id"],
            f"{row['body'].strip()} {row['question'].strip()}",
            answer=SVAMP_CORRECTIONS.get(row["id"]) or plain_number(row["answer"]),
            category=row["type"].replace("Divison", "Division"),
        )
        for row in rows
    ]
    return maths_set(cases)


def mgsm(languages: str | Sequence[str] | None = None) -> CaseSet:
    """GSM8K's first 250 problems, translated by people (Shi et al. 2023)."""
    codes = chosen("languages", languages, MGSM_LANGUAGES, canonical)
    return maths_set([case for code in codes for case in _mgsm_in(code)])


def _mgsm_in(code: str) -> Iterator[Case]:
    language = canonical(code)
    lines = fetch(f"mgsm/mgsm_{code}.tsv").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    for number, line in enumerate(lines, 1):
        problem, answer = line.split("\t")
        yield Case(f"{number}/{language}", problem, answer=plain_number(answer), language=language)
