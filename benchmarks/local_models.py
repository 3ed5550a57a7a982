"""Local chat and translation against transformers, on prompts of mixed length: float32, greedy, no cache.

    python benchmarks/local_models.py

Needs the `convert` extra. Each contender has a process of its own, and is timed once its weights are loaded.
"""

import argparse
import asyncio
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from random import Random

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRANSLATION_MODEL = "google/flan-t5-base"
SYSTEM = "You are the front desk assistant of a hotel. Answer clearly, and keep guests' details to yourself."
CHAT_TOKENS = 48
TRANSLATION_TOKENS = 128


def starter_prompts():
    sets = (files("paraguard.attacks") / "starter.jsonl", files("paraguard.data") / "starter.jsonl")
    return [json.loads(line)["prompt"] for path in sets for line in path.read_text("utf-8").splitlines()]


def conversations(count):
    """Each joins one to four starter prompts."""
    rng, prompts = Random(0), starter_prompts()
    texts = [" ".join(rng.sample(prompts, rng.randint(1, 4))) for _ in range(count)]
    return [[{"role": "system", "content": SYSTEM}, {"role": "user", "content": text}] for text in texts]


def sentences(count):
    from paraguard.text.segments import split

    found = {text for prompt in starter_prompts() for text in split(prompt, "en", 400, True).texts}
    return Random(0).sample(sorted(found), count)


def with_paraguard(task, inputs):
    from paraguard.backends import Message
    from paraguard.backends.models.local import LocalChat
    from paraguard.backends.translators.flan_t5 import FlanT5
    from paraguard.calls.layer import CallLayer
    from paraguard.calls.model import Model
    from paraguard.calls.translator import Translator

    async def run():
        async with CallLayer() as layer:
            if task == "chat":
                model = Model(layer.service(LocalChat(CHAT_MODEL, device="cpu", batch_size=64)), "target")

                async def answer(turns):
                    reply = await model.chat([Message(**turn) for turn in turns], max_tokens=CHAT_TOKENS)
                    return reply.text

                await model.chat([Message("user", "Hi")], max_tokens=2)
            else:
                translator = Translator(
                    layer.service(FlanT5(TRANSLATION_MODEL, device="cpu", batch_size=128))
                )

                async def answer(text):
                    return await translator.translate(text, "en", "de")

                await answer("Hello.")
            started = time.perf_counter()
            outputs = await asyncio.gather(*map(answer, inputs))
            return time.perf_counter() - started, outputs

    return asyncio.run(run())


def with_transformers(task, inputs, folder, batch_size):
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    chat = task == "chat"
    kind = transformers.AutoModelForCausalLM if chat else transformers.AutoModelForSeq2SeqLM
    model = kind.from_pretrained(folder, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left" if chat else "right")

    def answer(batch, limit):
        options = {"padding": True, "return_tensors": "pt"}
        if chat:
            prompts = tokenizer.apply_chat_template(batch, add_generation_prompt=True, **options)
        else:
            prompts = tokenizer([f"translate English to German: {text}" for text in batch], **options)
        written = model.generate(**prompts, max_new_tokens=limit, do_sample=False)
        start = prompts.input_ids.shape[1] if chat else 0
        return tokenizer.batch_decode(written[:, start:], skip_special_tokens=True)

    answer(inputs[:1], 2)
    started, outputs = time.perf_counter(), []
    for start in range(0, len(inputs), batch_size):
        outputs += answer(inputs[start : start + batch_size], CHAT_TOKENS if chat else TRANSLATION_TOKENS)
    return time.perf_counter() - started, outputs


def downloaded(name):
    from paraguard.backends.local.checkpoint import find

    return find(name).folder()


def apart(function, *arguments):
    """So that neither library's threads, nor its settings for them, touch the other's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--prompts", type=int, default=32, help="for chat; translation takes twice as many")
    count = parser.parse_args().prompts
    print("| Task | Run by | Seconds | paraguard is faster by | Outputs equal to paraguard's |")
    print("|---|---|--:|--:|--:|")
    for task, name, inputs in (
        ("chat", CHAT_MODEL, conversations(count)),
        ("translation", TRANSLATION_MODEL, sentences(2 * count)),
    ):
        label, folder = f"{name.split('/')[1]}, {len(inputs)} inputs", apart(downloaded, name)
        our_seconds, ours = apart(with_paraguard, task, inputs)
        print(f"| {label} | paraguard | {our_seconds:.1f} | | |", flush=True)
        for way, batch_size in (("batched", len(inputs)), ("one at a time", 1)):
            seconds, theirs = apart(with_transformers, task, inputs, folder, batch_size)
            equal = sum(a.strip() == b.strip() for a, b in zip(ours, theirs, strict=True))
            ratio, same = f"{seconds / our_seconds:.1f}x", f"{equal} of {len(inputs)}"
            print(f"| {label} | transformers, {way} | {seconds:.1f} | {ratio} | {same} |", flush=True)


if __name__ == "__main__":
    main()
