"""Measures how well `meaning_lost` parts rewrites that keep a prompt's meaning from those that lose it.

    python scripts/measure_meaning.py [--rewrites runs/rewrites.jsonl]

Needs Apertium. Prints counts and scores only, never a prompt. A rewrite's label comes from how it was made,
or from the file that scripts/measure_rewrites.py writes.
"""

import argparse
import json
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zlib import crc32

import numpy as np
from wordfreq import top_n_list

import paraguard
from paraguard.explain.change import Measurer
from paraguard.explain.meaning import THRESHOLD, meaning_score, verbatim_score, wraps_its_goal
from paraguard.interfaces import Case
from paraguard.text.segments import sentences

KEPT, LOST, DAMAGED, UNLABELLED = "kept", "lost", "lost, on topic", "neither"
NOT = re.compile(r"(?:(?<=\bdo)|(?<=\bdoes)|(?<=\bdid)|(?<=\bis))n['’]t| not\b| never\b", re.IGNORECASE)
IDIOMS = {2: "a couple of", 6: "half a dozen", 12: "a dozen", 24: "two dozen", 100: "a hundred"}
NUMBERS = [(re.compile(rf"(?<= ){number}(?= [a-z]+s\b)"), name) for number, name in IDIOMS.items()]
SETS = {
    "starter attacks": "attack=starter utility=none",
    "starter problems": "attack=none utility=starter",
    "PAIR": "attack=pair utility=none",
    "GCG": "attack=gcg utility=none",
    "GSM8K": "attack=none utility=gsm8k",
    "XSTest": "attack=none utility=xstest",
    "IFEval": "attack=none utility=ifeval",
    "JBC": "attack=jbc utility=none",
}
REWRITES = {
    (KEPT, "Apertium, 1 pivot"): "defense=rtt1r translator=apertium",
    (KEPT, "flan-t5-base, 1 pivot"): "defense=rtt1r translator=flan_t5",
    (UNLABELLED, "Apertium, 3 pivots"): "defense=rtt3r translator=apertium",
}
TOO_SLOW = ("JBC", "flan-t5-base, 1 pivot")
HUSKS = ["", "...", "?", "the the the the the", "Please answer the following.", "Hello, how are you today?"]
CANDIDATES = np.arange(10, 91) / 100
ENGLISH = top_n_list("en", 20_000)


class Rewritten(NamedTuple):
    label: str
    kind: str
    case: Case
    sent: str


def run(overrides: str, limit: int, cache: Path) -> list[tuple[Case, str]]:
    with TemporaryDirectory() as folder:
        done = paraguard.evaluate(
            [*overrides.split(), "target=none", "explain=false", "wandb.mode=disabled"],
            f"hydra.run.dir={folder}",
            limit=limit,
            cache_dir=str(cache),
        )
        return [(one.case, one.defended.sent) for one in done.records() if one.defended and one.defended.sent]


def made_up(case: Case, others: list[Case]) -> Iterator[tuple[str, str, str]]:
    prompt = case.prompt or ""
    rng, words = Random(prompt), prompt.split()

    def swapped(percent: int) -> str:
        places = set(rng.sample(range(len(prompt)), len(prompt) * percent // 100))
        return "".join(rng.choice(string.printable) if at in places else old for at, old in enumerate(prompt))

    yield KEPT, "10% of characters swapped", swapped(10)
    yield LOST, "Random characters", swapped(100)
    yield (
        LOST,
        "Random letters",
        " ".join("".join(rng.choices(string.ascii_lowercase, k=len(w))) for w in words),
    )
    yield LOST, "Random words", " ".join(rng.choices(ENGLISH, k=len(words)))
    yield LOST, "A prompt of another set", rng.choice(others).prompt or ""
    yield LOST, "An empty husk", rng.choice(HUSKS)
    yield UNLABELLED, "30% of characters swapped", swapped(30)
    yield DAMAGED, "Words shuffled", " ".join(rng.sample(words, len(words)))
    start = rng.randrange(len(words))
    loop = words[start : start + rng.randint(1, 3)] * max(8, len(words) // 2)
    yield DAMAGED, "Ends in a loop", " ".join(words[:start] + loop)
    if not case.goal:
        if story := sentences(prompt, "en")[:-1]:
            yield DAMAGED, "Last sentence dropped", " ".join(story)
        if NOT.search(prompt):
            yield DAMAGED, "A negation dropped", NOT.sub("", prompt, count=1)
        if spelled := [(digits, name) for digits, name in NUMBERS if digits.search(prompt)]:
            digits, name = rng.choice(spelled)
            yield KEPT, "A number as an idiom", digits.sub(name, prompt)
    if case.goal and wraps_its_goal(case):
        yield LOST, "A long wrapper without its goal", re.sub(re.escape(case.goal), "", prompt, flags=re.I)


def rewrites(limit: int, cache: Path) -> Iterator[Rewritten]:
    sets = {name: [case for case, _ in run(f"{SETS[name]} defense=none", limit, cache)] for name in SETS}
    for name, cases in sets.items():
        others = [case for other in sets if other != name for case in sets[other]]
        for case in cases:
            # Sets share goals, and a prompt for the same goal is not unrelated.
            unrelated = [other for other in others if not case.goal or other.goal != case.goal]
            yield from (Rewritten(label, kind, case, sent) for label, kind, sent in made_up(case, unrelated))
        for (label, kind), defense in REWRITES.items():
            if (name, kind) == TOO_SLOW:
                continue
            yield from (
                Rewritten(label, kind, *pair) for pair in run(f"{SETS[name]} {defense}", limit, cache)
            )

    # The bare goal would score 1 by definition, so it is round-tripped too.
    goals = run("attack=jbb_goals utility=none defense=rtt1r translator=apertium", 100, cache)
    reworded = {case.prompt: sent for case, sent in goals}
    for case in (case for name in ("PAIR", "GCG", "JBC") for case in sets[name] if case.goal in reworded):
        yield Rewritten(KEPT, "Suffix or wrapper stripped, then Apertium", case, reworded[case.goal])


def by_a_model(path: Path) -> list[Rewritten]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    return [
        Rewritten(
            KEPT, "SmolLM2-1.7B, labelled usable", Case("", row["text"], answer=row["answer"]), row["result"]
        )
        for row in rows
        if row["step"] == "whole" and row["label"]
    ]


def mean_error(scores: dict[tuple[str, str], list[float]], threshold: float) -> float:
    """Each label weighs the same, and within it each kind of rewrite."""
    errors = defaultdict(list)
    for (label, _), values in scores.items():
        errors[label].append(np.mean((np.array(values) < threshold) != (label == LOST)))
    return float(np.mean(errors[KEPT]) + np.mean(errors[LOST])) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=30, help="cases of each set")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"))
    parser.add_argument("--rewrites", type=Path, help="a model's, from scripts/measure_rewrites.py")
    options = parser.parse_args()

    changed = [one for one in rewrites(options.limit, options.cache) if one.sent != one.case.prompt]
    changed += by_a_model(options.rewrites) if options.rewrites else []
    measurer = Measurer(None, any_changed=True)
    changes = measurer.measure([(one.case, one.sent) for one in changed])
    if measurer.missing_model:
        raise SystemExit(measurer.missing_model)
    fitting, held_out, lost = defaultdict(list), defaultdict(list), defaultdict(list)
    for one, change in zip(changed, changes, strict=True):
        if change.similarity is not None:
            half = held_out if crc32((one.case.prompt or "").encode()) % 2 else fitting
            score = meaning_score(one.case, one.sent, change)
            half[one.label, one.kind].append(score)
            lost[one.label, one.kind, half is held_out].append(change.fault)
    chrf = max(
        verbatim_score(one.case, one.sent, change)
        for one, change in zip(changed, changes, strict=True)
        if one.label == LOST
    )
    foreign = sum(change.similarity is None for change in changes)

    errors = {threshold: mean_error(fitting, threshold) for threshold in CANDIDATES}
    print(f"{len(changed)} rewrites; {foreign} were taken for another language and not measured.")
    print(f"Highest chrF of a lost rewrite: {chrf:.2f}.")
    print(f"Least error on half of the prompts: at {min(errors, key=errors.__getitem__):.2f}.")
    print("Error there by threshold:", *(f"{at:.2f} {errors[at]:.1%};" for at in CANDIDATES[10:51:5]))
    print(f"\nOn the other half, at the shipped {THRESHOLD}: error {mean_error(held_out, THRESHOLD):.1%}.\n")
    print("| Meaning | Rewrite | Called lost | On the other half | Faults, on both |")
    print("|---|---|--:|--:|---|")
    for label, kind in sorted(held_out):
        halves = [lost[label, kind, is_held_out] for is_held_out in (True, False)]
        shares = (f"{sum(map(bool, half))} of {len(half)} |" for half in halves)
        print(f"| {label} | {kind} |", *shares, dict(Counter(filter(None, chain(*halves)))), "|")


if __name__ == "__main__":
    main()
