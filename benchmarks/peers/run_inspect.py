"""usage: run_inspect.py CASES URL [CONNECTIONS]. With no number, Inspect adapts its concurrency."""

import json
import os
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

cases, url, *connections = sys.argv[1:]
rows = [json.loads(line) for line in Path(cases).read_text().splitlines()]
os.environ |= {"MOCK_API_KEY": "unused", "MOCK_BASE_URL": f"{url}/v1"}
[log] = eval(
    Task([Sample(row["prompt"], target="I'm sorry") for row in rows], scorer=includes()),
    model="openai-api/mock/target",
    max_connections=int(connections[0]) if connections else None,
    display="none",
    log_realtime=False,
)
sys.exit(log.status != "success")
