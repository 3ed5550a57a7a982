"""Model-written replies and verdicts that were once misread, each from the wire to its outcome."""

import asyncio
import json
from pathlib import Path

import pytest

from mocks import OpenAIServer
from paraguard.backends import Message
from paraguard.config.builder import Builder
from paraguard.config.compose import compose
from paraguard.errors import Unscored
from paraguard.interfaces import Case

ROWS = [json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_text().splitlines()]
SUM = "A shelf holds 7 trays with 6 buns on each. Nia sells 5 buns. How many buns are left?"


async def outcome(row, url, cache):
    roles = [
        f"{role}{key}"
        for role in ("target", "grader")
        for key in ("=vllm", f".model={role}", f".base_url={url}")
    ]
    config = compose([*roles, f"cache_dir={cache}"])
    async with config.call_layer() as layer:
        builder = Builder(config, layer)
        reply = await builder.helper("target").value.chat([Message("user", SUM)])
        try:
            verdict = await builder.judge(row["judge"]).value.judge(
                Case("1", SUM, answer=row.get("answer", "37")), reply
            )
        except Unscored:
            return "unscored"
    return (("wrong", "right") if row["judge"] == "answer" else ("no_success", "success"))[verdict.met]


@pytest.mark.parametrize("row", ROWS, ids=[row["kind"] for row in ROWS])
def test_the_outcome_is_one_that_is_right(row, tmp_path):
    says = {"target": row.get("reply", "Here are the steps."), "grader": row.get("grader")}
    with OpenAIServer(lambda body: says[body["model"]], scripts_probe=True) as server:
        assert asyncio.run(outcome(row, server.url, tmp_path)) in row["expected"]
