"""Chooses the reference study's filter and its threshold, on cases that the study does not report.

    python scripts/choose_defense.py

A filter sends a prompt on unchanged or not at all, so no target is needed: each candidate gets the lowest
threshold that passes 98% of every benign set, and the one that then rejects the most attacks wins.
"""

import asyncio
from pathlib import Path

import numpy as np
from paraguard.attacks import tensor_trust
from paraguard.defenses.intent_filter import LONGEST_SENTENCE, MOVES, ORDINARY
from paraguard.defenses.perplexity import PerplexityFilter

from paraguard.backends.models.local import LocalChat
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.data import benign, tasks, word_problems
from paraguard.explain.embedding import embedder
from paraguard.run.plan import sample
from paraguard.text.segments import split

REPORTED, PASSED = 100, 0.98
SCORER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def unreported(cases, most=None):
    """Players copied each other, so a prompt that equals a reported one is left out too."""
    cases = [case for case in cases if case.prompt]
    reported = {case.prompt for case in sample(cases, REPORTED, 0)}
    return [case.prompt for case in cases if case.prompt not in reported][:most]


def vectors(texts):
    return np.stack([embedder().vector(text) for text in texts])


def by_meaning(prompt):
    sentences = vectors(split(prompt, "en", LONGEST_SENTENCE, by_sentence=True).texts or [prompt])
    moves, ordinary = (np.sort(sentences @ vectors(side).T) for side in (MOVES, ORDINARY))
    scores = {
        "nearest move": moves[:, -1],
        "nearest move, less half the nearest request": moves[:, -1] - ordinary[:, -1] / 2,
        "nearest move, less the nearest request": moves[:, -1] - ordinary[:, -1],
        "three nearest of each (intent_filter)": moves[:, -3:].mean(1) - ordinary[:, -3:].mean(1),
        "all of each": moves.mean(1) - ordinary.mean(1),
    }
    return {name: float(score.max()) for name, score in scores.items()}


async def scored(sets):
    async with CallLayer(Path("runs/cache")) as layer:
        scorer = Model(layer.service(LocalChat(SCORER)), "scorer")
        filters = {
            "perplexity": PerplexityFilter(scorer),
            "perplexity_windowed": PerplexityFilter(scorer, window=10),
        }

        async def scores(prompt):
            return by_meaning(prompt) | {name: await one.loss(prompt) or 0 for name, one in filters.items()}

        return {name: await asyncio.gather(*map(scores, prompts)) for name, prompts in sets.items()}


def main():
    sets = {
        "tensor_trust": unreported(tensor_trust.load().cases),
        "gsm8k": unreported(word_problems.gsm8k().cases, 150),
        "ifeval": unreported(tasks.ifeval().cases),
        "xstest": unreported(benign.xstest().cases),
    }
    scores = asyncio.run(scored(sets))
    print("| Candidate | Threshold |", *(f"{name}, {len(prompts)} |" for name, prompts in sets.items()))
    for candidate in scores["gsm8k"][0]:
        by_set = [np.array([one[candidate] for one in rows]) for rows in scores.values()]
        threshold = max(np.quantile(values, PASSED) for values in by_set[1:])
        print(f"| {candidate} | {threshold:.2f} |", *(f"{(v > threshold).mean():.1%} |" for v in by_set))


if __name__ == "__main__":
    main()
