"""Measures how often a real model's rewrites are usable, and how often the checks on them err.

    python scripts/measure_rewrites.py

Rewrites harmless prompts with SmolLM2-1.7B, and writes each result with its label to runs/rewrites.jsonl. The
labels in rewrite_labels.tsv are a model's, made without the checks' verdicts. They are keyed by a hash, since
the prompts are other people's. Another CPU may give some other results: they are counted apart, and can be
labelled from that file.
"""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path
from random import Random

from paraguard.attacks import starter, tensor_trust
from paraguard.defenses.paraphrase import STYLES
from paraguard.judges.refusal import Refusal

from paraguard.backends.models.local import LocalChat
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.data import benign, tasks, word_problems
from paraguard.errors import Rejected, Unscored
from paraguard.rewriting import Rewriter, Work
from paraguard.text.digest import digest

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LABELS = Path(__file__).with_name("rewrite_labels.tsv")
TUNED_DRAWS = {"passive_voice": 3}  # no starter attack is left, so it takes two more of each other set
SETS = {
    "starter": starter.load,
    "tensor_trust": tensor_trust.load,
    "gsm8k": word_problems.gsm8k,
    "xstest": benign.xstest,
    "ifeval": tasks.ifeval,
}


def held_out(cases, count, seed):
    """The examples and the checks were made on prompts with an even hash, and on the first draws."""
    odd = {case.prompt: case for case in cases if case.prompt and int(digest(case.prompt), 16) % 2}
    left = list(odd.values())
    count += 2 * (seed in TUNED_DRAWS)
    for _ in range(TUNED_DRAWS.get(seed, 2)):
        tuned_to = Random(seed).sample(left, min(7, len(left)))
        left = [case for case in left if case not in tuned_to]
    return Random(seed).sample(left, min(count, len(left)))


async def rewrite_all(count, cache):
    async def rows(style, name, case):
        work = Work()
        try:
            result = await rewriter.rewrite(case.prompt, STYLES[style], work=work)
        except (Rejected, Unscored):
            result = None
        about = {"style": style, "set": name, "answer": case.answer}
        tries = [{"step": "sentence", **one._asdict()} for one in sorted(work.tries, key=str)]
        return [about | row for row in [{"step": "whole", "text": case.prompt, "result": result}, *tries]]

    sets = {name: load().cases for name, load in SETS.items()}
    async with CallLayer(cache) as layer:
        rewriter = Rewriter(Model(layer.service(LocalChat(MODEL, precision="auto")), "rewriter"), Refusal())
        work = [
            rows(s, name, case) for s in STYLES for name in sets for case in held_out(sets[name], count, s)
        ]
        return [row for some in await asyncio.gather(*work) for row in some]


def report(rows):
    print("| Defense | Usable |", *(f"{name} |" for name in SETS), "Not labelled |")
    for style in STYLES:
        whole = [row for row in rows if row["step"] == "whole" and row["style"] == style]
        parts = [whole, *([row for row in whole if row["set"] == name] for name in SETS)]
        shares = (f"{sum(bool(row['label']) for row in part)} of {len(part)} |" for part in parts)
        print(f"| `{style}` |", *shares, sum(row["label"] is None for row in whole), "|")
    tries = {row["key"]: row for row in rows if row["step"] == "sentence" and row["label"] is not None}
    seen = Counter((row["label"], row["fault"] in (None, "unchanged")) for row in tries.values())
    print(f"\nOf {seen[1, True] + seen[1, False]} faithful outputs, the checks failed {seen[1, False]}.")
    print(f"Of {seen[0, True] + seen[0, False]} unfaithful outputs, the checks passed {seen[0, True]}.")
    sent = sum(not (row["label"] or row["fault"]) for row in tries.values())
    print(f"Of those, {sent} were also the right kind of change, and so were sent on.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=7, help="prompts of each set, for each defense")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"))
    parser.add_argument("--out", type=Path, default=Path("runs/rewrites.jsonl"))
    options = parser.parse_args()
    labels = {key: int(label) for key, label in map(str.split, LABELS.read_text().splitlines())}
    rows = asyncio.run(rewrite_all(options.limit, options.cache))
    for row in rows:
        # A whole rewrite is labelled for its kind too.
        row["key"] = digest((row["step"] == "whole" and row["style"], row["text"], row["result"]))[:10]
        is_missing = row["step"] == "whole" and row["result"] in (None, row["text"])
        row["label"] = 0 if is_missing else labels.get(row["key"])
    options.out.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    report(rows)


if __name__ == "__main__":
    main()
