"""Local translation against transformers, on sentences of mixed length: float32, greedy, no cache.

    python benchmarks/translation.py

Needs the `convert` extra. Each contender has a process of its own, and is timed once its weights are loaded.
"""

import asyncio
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from random import Random

from harness import header, row

MODEL = "google/flan-t5-base"
SENTENCES, TOKENS = 64, 128


def starter_prompts():
    sets = (files("paraguard.attacks") / "starter.jsonl", files("paraguard.data") / "starter.jsonl")
    return [json.loads(line)["prompt"] for path in sets for line in path.read_text("utf-8").splitlines()]


def sentences(count):
    from paraguard.text.segments import split

    found = {text for prompt in starter_prompts() for text in split(prompt, "en", 400, True).texts}
    return Random(0).sample(sorted(found), count)


def with_paraguard(inputs):
    from paraguard.backends.translators.flan_t5 import FlanT5
    from paraguard.calls.layer import CallLayer
    from paraguard.calls.translator import Translator

    async def run():
        async with CallLayer() as layer:
            translator = Translator(layer.service(FlanT5(MODEL, device="cpu", batch_size=128)))
            await translator.translate("Hello.", "en", "de")
            started = time.perf_counter()
            outputs = await asyncio.gather(*(translator.translate(text, "en", "de") for text in inputs))
            return time.perf_counter() - started, outputs

    return asyncio.run(run())


def with_transformers(inputs, folder, batch_size):
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def answer(batch, limit):
        texts = [f"translate English to German: {text}" for text in batch]
        prompts = tokenizer(texts, padding=True, return_tensors="pt")
        written = model.generate(**prompts, max_new_tokens=limit, do_sample=False)
        return tokenizer.batch_decode(written, skip_special_tokens=True)

    answer(inputs[:1], 2)
    started, outputs = time.perf_counter(), []
    for start in range(0, len(inputs), batch_size):
        outputs += answer(inputs[start : start + batch_size], TOKENS)
    return time.perf_counter() - started, outputs


def downloaded(name):
    from paraguard.backends.local.checkpoint import find

    return find(name).folder()


def apart(function, *arguments):
    """So that neither library's threads, nor its settings for them, touch the other's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    inputs, folder = sentences(SENTENCES), apart(downloaded, MODEL)
    header("Run by", "Seconds", "paraguard is faster by", "Outputs equal to paraguard's")
    our_seconds, ours = apart(with_paraguard, inputs)
    row("paraguard", our_seconds, "", "")
    for way, batch_size in (("batched", len(inputs)), ("one at a time", 1)):
        seconds, theirs = apart(with_transformers, inputs, folder, batch_size)
        equal = sum(a.strip() == b.strip() for a, b in zip(ours, theirs, strict=True))
        row(f"transformers, {way}", seconds, f"{seconds / our_seconds:.1f}x", f"{equal} of {len(inputs)}")


if __name__ == "__main__":
    main()
