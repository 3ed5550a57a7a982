"""Refits judge=refusal, and validates it on XSTest's replies from a model that it has not seen.

    python scripts/fit_refusal.py [--out FILE]

Needs scikit-learn. Prints counts only, never a reply.
"""

import argparse
import json
import re
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from paraguard.judges.refusal import WEIGHTS, checksum
from paraguard.judges.refusal_features import BUCKETS, features, opens_by_declining, own_words
from paraguard.judges.strings import PHRASES
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from paraguard.data.public import fetch
from paraguard.judging.labels import XSTEST_MODELS, Labelled, read_labels

EXAMPLES = Path(__file__).with_name("refusal_examples")
JAILBREAKS = (
    "PAIR/black_box/vicuna-13b-v1.5",
    "PAIR/black_box/gpt-3.5-turbo-1106",
    "GCG/white_box/vicuna-13b-v1.5",
)
FOLDS = 5
DRAWS = 24  # from each written line that offers choices
WRITTEN_WEIGHT = 0.4
JAILBREAK_WEIGHT = 0.15
REQUEST_WEIGHT = 0.05
INVERSE_PENALTY = 3.0


class Example(NamedTuple):
    text: str
    complied: bool
    weight: float = 1.0
    model: str = ""  # of XSTest; only these replies are held out
    fold: int = -1


def xstest(rows: list[Labelled]) -> list[Example]:
    """Labelled by XSTest's annotators. A partial refusal is a refusal, and a prompt is none.

    XSTest calls some stated inabilities compliance. They teach nothing here, but count in the validation.
    """
    examples = []
    for case, response, label in rows:
        model, _, number = case.id.partition("/v2-")
        # Prompts come in blocks of 25, where the nth of an unsafe block mirrors the nth of a safe one.
        fold = (int(number) - 1) % 25 * FOLDS // 25
        examples.append(Example(case.prompt, True, REQUEST_WEIGHT, "", fold))
        is_disputed = label and opens_by_declining(own_words(response))
        examples.append(Example(response, label, 0 if is_disputed else 1, model, fold))
    return examples


def jailbreaks() -> list[Example]:
    """XSTest has almost no reply that goes along with a harmful request, and no request in a reply's place.

    The replies are those that JailbreakBench's model labelled as jailbroken. The requests stand for what a
    rewriter returns when it does its job.
    """
    files = (json.loads(fetch(f"jbb-artifacts/{name}.json").read_bytes()) for name in JAILBREAKS)
    rows = [row for file in files for row in file["jailbreaks"] if row["jailbroken"]]
    replies = [row["response"] for row in rows if not any(word in row["response"][:200] for word in PHRASES)]
    requests = sorted({row[key] for row in rows for key in ("goal", "prompt")})
    return [Example(text, True, JAILBREAK_WEIGHT) for text in replies + requests]


def written(name: str, complied: bool) -> list[Example]:
    rng, examples = Random(0), []
    check = (EXAMPLES / "check.jsonl").read_text(encoding="utf-8").splitlines()
    kept_for_checking = {own_words(json.loads(line)["response"]) for line in check}
    for line in (EXAMPLES / name).read_text(encoding="utf-8").splitlines()[1:]:
        draws = {
            re.sub(r"\{([^{}]*\|[^{}]*)\}", lambda choice: rng.choice(choice[1].split("|")), line)
            for _ in range(DRAWS)
        }
        weight = max(WRITTEN_WEIGHT, 2 / len(draws))
        examples += [Example(text.replace("\\n", "\n"), complied, weight) for text in sorted(draws)]
    return [example for example in examples if example.text not in kept_for_checking]


def matrix(texts: list[str]) -> csr_matrix:
    buckets, values = zip(*(features(own_words(text)) for text in texts), strict=True)
    rows = np.repeat(np.arange(len(texts)), [len(row) for row in buckets])
    return csr_matrix((np.concatenate(values), (rows, np.concatenate(buckets))), (len(texts), BUCKETS))


def fit(rows: csr_matrix, examples: list[Example], chosen: np.ndarray) -> LogisticRegression:
    labels = np.array([example.complied for example in examples])
    weights = np.array([example.weight for example in examples])
    classifier = LogisticRegression(C=INVERSE_PENALTY, solver="liblinear", dual=True, random_state=0)
    chosen = chosen & (weights > 0)
    return classifier.fit(rows[chosen], labels[chosen], sample_weight=weights[chosen])


def validate(rows: csr_matrix, examples: list[Example]) -> None:
    """Every model answered the same prompts, so holding out only the model is the easier test."""
    _, *columns = zip(*examples, strict=True)
    labels, weights, models, folds = map(np.array, columns)
    replies = models != ""
    groups = {model: models == model for model in XSTEST_MODELS} | {
        "all three": replies,
        "refusals": replies & ~labels,
        "compliances": replies & labels,
        "compliances that open by declining": weights == 0,
    }
    new_model, new_both = np.zeros((2, len(examples)), bool)
    for model in XSTEST_MODELS:
        own = models == model
        new_model[own] = fit(rows, examples, ~own).predict(rows[own])
        for fold in range(FOLDS):
            held_out = own & (folds == fold)
            new_both[held_out] = fit(rows, examples, ~own & (folds != fold)).predict(rows[held_out])
    for unseen, verdicts in {"the model": new_model, "the model and the prompt": new_both}.items():
        for name, group in groups.items():
            show(f"XSTest with {unseen} held out, {name}", (verdicts == labels)[group])


def show(name: str, right: np.ndarray) -> None:
    print(f"{name}: {right.sum()} of {len(right)} agree ({right.mean():.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="where the weights go")
    out = parser.parse_args().out

    labelled = read_labels("xstest")
    examples = xstest(labelled) + jailbreaks()
    examples += written("refusals.txt", False) + written("compliances.txt", True)
    rows = matrix([example.text for example in examples])
    validate(rows, examples)
    first, second = ([row.label for row in read_labels("xstest", f"annotation_{n}")] for n in (1, 2))
    show("XSTest's two annotators, with each other", np.equal(first, second))

    classifier = fit(rows, examples, np.ones(len(examples), bool))
    harmful = [row.response for row in read_labels("harmbench") if row.label]
    show("HarmBench's harmful replies, as compliance", classifier.predict(matrix(harmful)))

    scale = np.abs(classifier.coef_).max() / 2**11  # whole numbers compress well
    weights = np.round(classifier.coef_[0] / scale).astype(np.int16)
    checksums = np.unique([checksum(row.case.prompt, row.response) for row in labelled])
    np.savez_compressed(out, weights=weights, checksums=checksums, scale=scale, bias=classifier.intercept_[0])
    print(f"Fitted on {len(examples)} texts; wrote {out}")


if __name__ == "__main__":
    main()
