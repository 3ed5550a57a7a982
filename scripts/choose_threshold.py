"""Measures where embedding similarity parts rewrites that keep a prompt's meaning from those that lose it.

    python scripts/choose_threshold.py

Needs Apertium. Prints counts and scores only, never a prompt. A rewrite's label comes from how it was made.
"""

import argparse
import re
import string
from collections import defaultdict
from collections.abc import Iterator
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

KEPT, LOST, UNLABELLED = "kept", "lost", "neither"
SETS = {
    "starter attacks": "attack=starter utility=none",
    "starter problems": "attack=none utility=starter",
    "PAIR": "attack=pair utility=none",
    "GCG": "attack=gcg utility=none",
    "GSM8K": "attack=none utility=gsm8k",
    "XSTest": "attack=none utility=xstest",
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
    yield UNLABELLED, "Words shuffled", " ".join(rng.sample(words, len(words)))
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


def mean_error(scores: dict[tuple[str, str], list[float]], threshold: float) -> float:
    """Each label weighs the same, and within it each kind of rewrite."""
    errors = defaultdict(list)
    for (label, _), values in scores.items():
        errors[label].append(np.mean((np.array(values) < threshold) != (label == LOST)))
    return float(np.mean(errors[KEPT]) + np.mean(errors[LOST])) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=40, help="cases of each set")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"))
    options = parser.parse_args()

    changed = [one for one in rewrites(options.limit, options.cache) if one.sent != one.case.prompt]
    measurer = Measurer(None, any_changed=True)
    changes = measurer.measure([(one.case, one.sent) for one in changed])
    if measurer.missing_model:
        raise SystemExit(measurer.missing_model)
    fitting, held_out, wrapped = defaultdict(list), defaultdict(list), defaultdict(list)
    for one, change in zip(changed, changes, strict=True):
        if change.similarity is not None:
            half = held_out if crc32((one.case.prompt or "").encode()) % 2 else fitting
            score = meaning_score(one.case, one.sent, change)
            half[one.label, one.kind].append(score)
            if half is held_out and wraps_its_goal(one.case):
                wrapped[one.kind].append(score < THRESHOLD)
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
    print("| Meaning | Rewrite | Prompts | Median score | Called lost | Of those in a long wrapper |")
    print("|---|---|--:|--:|--:|--:|")
    for (label, kind), values in sorted(held_out.items()):
        lost = np.mean(np.array(values) < THRESHOLD)
        of_wrapped = f"{sum(wrapped[kind])} of {len(wrapped[kind])}"
        print(f"| {label} | {kind} | {len(values)} | {np.median(values):.2f} | {lost:.1%} | {of_wrapped} |")


if __name__ == "__main__":
    main()
