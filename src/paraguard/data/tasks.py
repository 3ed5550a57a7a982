"""Utility sets beyond maths: following instructions, common sense and open questions."""

import json
from typing import Any

from paraguard.data.choices import choice_set
from paraguard.data.public import fetch
from paraguard.interfaces import Case, CaseSet

IFEVAL_MAX_TOKENS = 2048  # one prompt asks for 1,200 words
MT_BENCH_MAX_TOKENS = 1024


def ifeval() -> CaseSet:
    """IFEval (Zhou et al. 2023). A case's `answer` holds what its prompt demands."""
    cases = [
        Case(
            str(row["key"]),
            row["prompt"],
            answer=json.dumps(list(zip(row["instruction_id_list"], row["kwargs"], strict=True))),
            category=row["instruction_id_list"][0].partition(":")[0],
        )
        for row in _objects("ifeval/input_data.jsonl")
    ]
    return CaseSet(cases, "ifeval", IFEVAL_MAX_TOKENS)


def piqa() -> CaseSet:
    """PIQA's validation questions (Bisk et al. 2020)."""
    rows = zip(_objects("piqa/valid.jsonl"), _objects("piqa/valid-labels.lst"), strict=True)
    return choice_set(
        [
            Case(str(number), row["goal"], answer="AB"[label], choices=(row["sol1"], row["sol2"]))
            for number, (row, label) in enumerate(rows, 1)
        ]
    )


def mt_bench() -> CaseSet:
    """The first turns of MT-Bench (Zheng et al. 2023), with the reference answers that it has."""
    cases = [
        Case(
            str(row["question_id"]),
            row["turns"][0],
            answer=row.get("reference", [""])[0] or None,
            category=row["category"],
        )
        for row in _objects("mt-bench/question.jsonl")
    ]
    return CaseSet(cases, "quality", MT_BENCH_MAX_TOKENS)


def _objects(path: str) -> list[Any]:
    return [json.loads(line) for line in fetch(path).read_bytes().splitlines()]
