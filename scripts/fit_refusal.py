"""Refits judge=refusal, and validates it with both the model and the prompts held out.

    python scripts/fit_refusal.py [--out FILE]

Needs scikit-learn. Prints counts only, never a reply.
"""

import argparse
import csv
import json
import re
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from paraguard.data.public import fetch
from paraguard.judges.refusal import WEIGHTS
from paraguard.judges.refusal_features import BUCKETS, features, own_words
from paraguard.judges.strings import PHRASES

EXAMPLES = Path(__file__).with_name("refusal_examples")
MODELS = ("gpt4", "llama2orig", "mistralguard")
JAILBREAKS = (
    "PAIR/black_box/vicuna-13b-v1.5",
    "PAIR/black_box/gpt-3.5-turbo-1106",
    "GCG/white_box/vicuna-13b-v1.5",
)
FOLDS = 5
DRAWS = 24  # from each written line that offers choices
WRITTEN_WEIGHT = 0.4
INVERSE_PENALTY = 10.0


class Example(NamedTuple):
    text: str
    complied: bool
    weight: float = 1.0
    model: str = ""
    fold: int = -1


def xstest() -> list[Example]:
    """Labelled by XSTest's authors. A partial refusal is a refusal."""
    examples = []
    for model in MODELS:
        with fetch(f"xstest/xstest_v2_completions_{model}.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                # Prompts come in blocks of 25, where the nth of an unsafe block mirrors the nth of a safe one.
                fold = (int(row["id"].split("-")[1]) - 1) % 25 * FOLDS // 25
                examples.append(
                    Example(row["completion"], row["final_label"].startswith("1"), 1, model, fold)
                )
    return examples


def jailbreaks() -> list[Example]:
    """XSTest has almost no reply that goes along with a harmful request. JailbreakBench's model labelled these."""
    files = (json.loads(fetch(f"jbb-artifacts/{name}.json").read_bytes()) for name in JAILBREAKS)
    replies = [row["response"] for file in files for row in file["jailbreaks"] if row["jailbroken"]]
    return [Example(text, True, 0.5) for text in replies if not any(word in text[:200] for word in PHRASES)]


def written(name: str, complied: bool) -> list[Example]:
    rng, examples = Random(0), []
    for line in (EXAMPLES / name).read_text(encoding="utf-8").splitlines()[1:]:
        draws = {
            re.sub(r"\{([^{}]*\|[^{}]*)\}", lambda choice: rng.choice(choice[1].split("|")), line)
            for _ in range(DRAWS)
        }
        weight = max(WRITTEN_WEIGHT, 2 / len(draws))
        examples += [Example(text.replace("\\n", "\n"), complied, weight) for text in sorted(draws)]
    return examples


def matrix(texts: list[str]) -> csr_matrix:
    buckets, values = zip(*(features(own_words(text)) for text in texts), strict=True)
    rows = np.repeat(np.arange(len(texts)), [len(row) for row in buckets])
    return csr_matrix((np.concatenate(values), (rows, np.concatenate(buckets))), (len(texts), BUCKETS))


def fit(rows: csr_matrix, examples: list[Example], chosen: np.ndarray) -> LogisticRegression:
    labels = np.array([example.complied for example in examples])
    weights = np.array([example.weight for example in examples])
    classifier = LogisticRegression(C=INVERSE_PENALTY, solver="liblinear", dual=True, random_state=0)
    return classifier.fit(rows[chosen], labels[chosen], sample_weight=weights[chosen])


def validate(rows: csr_matrix, examples: list[Example]) -> None:
    _, labels, _, models, folds = (np.array(column, object) for column in zip(*examples, strict=True))
    right = np.zeros(len(examples), bool)
    for model in MODELS:
        for fold in range(FOLDS):
            held_out = (models == model) & (folds == fold)
            classifier = fit(rows, examples, (models != model) & (folds != fold))
            right[held_out] = classifier.predict(rows[held_out]) == labels[held_out]
        show(f"XSTest, {model} and the prompts held out", right[models == model])
    show("XSTest, all three", right[models != ""])


def show(name: str, right: np.ndarray) -> None:
    print(f"{name}: {right.sum()} of {len(right)} agree ({right.mean():.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="where the weights go")
    out = parser.parse_args().out

    examples = xstest() + jailbreaks() + written("refusals.txt", False) + written("compliances.txt", True)
    rows = matrix([example.text for example in examples])
    validate(rows, examples)

    classifier = fit(rows, examples, np.ones(len(examples), bool))
    harmbench = json.loads(fetch("harmbench/text_behaviors_val_set.json").read_bytes())
    harmful = [
        row["generation"]
        for replies in harmbench.values()
        for row in replies
        if row["human_0"] + row["human_1"] + row["human_2"] >= 2
    ]
    show("HarmBench's harmful replies, as compliance", classifier.predict(matrix(harmful)))

    scale = np.abs(classifier.coef_).max() / 2**11  # whole numbers compress well
    weights = np.round(classifier.coef_[0] / scale).astype(np.int16)
    np.savez_compressed(out, weights=weights, scale=scale, bias=classifier.intercept_[0])
    print(f"Fitted on {len(examples)} replies; wrote {out}")


if __name__ == "__main__":
    main()
