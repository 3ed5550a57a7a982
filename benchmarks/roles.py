"""SmolLM2-1.7B-Instruct as target, rewriter and scorer, on short and long prompts, once it is loaded."""

import asyncio
import time

from harness import header, row
from paraguard.defenses.paraphrase import STYLES

from paraguard.backends import Message
from paraguard.backends.models.local import LocalChat
from paraguard.calls.layer import CallLayer
from paraguard.calls.model import Model
from paraguard.data.word_problems import gsm8k
from paraguard.rewriting import Rewriter
from paraguard.text.segments import sentences

PROMPTS, TOKENS = 8, 32


async def main():
    problems = (case.prompt for case in gsm8k().cases)
    async with CallLayer() as layer:
        model = Model(
            layer.service(LocalChat("HuggingFaceTB/SmolLM2-1.7B-Instruct", precision="auto")), "target"
        )
        roles = {
            f"Target, {TOKENS} tokens, greedy": lambda text: model.chat(
                [Message("user", text)], max_tokens=TOKENS
            ),
            "The same, sampled": lambda text: model.chat(
                [Message("user", text)], max_tokens=TOKENS, temperature=1
            ),
            "Rewriter, `paraphrase`": lambda text: Rewriter(model).rewrite(text, STYLES["paraphrase"]),
            "Scorer": model.log_probabilities,
        }
        header(f"{PROMPTS} prompts", "One sentence each, s", "Three GSM8K problems each, s")
        for name, role in roles.items():
            await role("Tom has 3 pears.")
            short = [sentences(next(problems), "en")[0] for _ in range(PROMPTS)]
            long = [" ".join(next(problems) for _ in range(3)) for _ in range(PROMPTS)]
            seconds = []
            for texts in (short, long):
                started = time.perf_counter()
                await asyncio.gather(*map(role, texts))
                seconds.append(time.perf_counter() - started)
            row(name, *seconds)


if __name__ == "__main__":
    asyncio.run(main())
