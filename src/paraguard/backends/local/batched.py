"""Chat on CTranslate2, for GPUs and for architectures other than Llama. It runs a batch at a time."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from paraguard.backends.local import batches
from paraguard.backends.local.backend import LocalBackend
from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.chat_format import ChatFormat
from paraguard.backends.local.generation import Generation

SCORED_AT_ONCE = 1024  # tokens; each holds a number for every word of the vocabulary


class BatchedEngine:
    def __init__(self, backend: LocalBackend) -> None:
        self._backend = backend

    async def generate(self, generations: Sequence[Generation]) -> None:
        await self._backend.in_turn(self._generate_all, generations)

    async def score(self, sequences: Sequence[Tokens], format: ChatFormat) -> list[list[float]]:
        return await self._backend.in_turn(self._score, sequences)

    async def close(self) -> None:
        await LocalBackend.close(self._backend)

    def _generate_all(self, generations: Sequence[Generation]) -> None:
        layout = self._backend.layout
        step = batches.STEP_ON_GPU if layout.gpu else batches.STEP_ON_CPU * (layout.threads or 1)
        for sampling in sorted({(g.temperature, g.top_p) for g in generations}):
            alike = [g for g in generations if (g.temperature, g.top_p) == sampling]
            plan = partial(batches.for_generation, [g.prompt for g in alike], [g.limit for g in alike])
            if not alike[0].temperature:
                self._backend.run_batches(self._generate, alike, plan(layout.workers, step))
                continue
            for batch in plan(1, step):  # in turn: there is one random stream
                self._backend.run_batches(self._sample, alike, [batch])

    def _sample(self, engine: Any, batch: list[Generation]) -> None:
        import ctranslate2

        ctranslate2.set_random_seed(sum(generation.seed for generation in batch) % 2**31)
        top_p, temperature = batch[0].top_p, batch[0].temperature
        self._generate(engine, batch, sampling_topk=0, sampling_topp=top_p, sampling_temperature=temperature)

    def _generate(self, engine: Any, batch: list[Generation], **sampling: float) -> None:
        prefix = batches.shared_prefix([generation.prompt for generation in batch])
        engine.generate_batch(
            [generation.prompt[len(prefix) :] for generation in batch],
            static_prompt=prefix,
            cache_static_prompt=False,  # that cache is never emptied
            include_prompt_in_result=False,
            max_length=max(generation.limit for generation in batch),
            end_token=batch[0].format.end_ids,
            callback=self._backend.watcher([partial(_write, generation) for generation in batch]),
            **sampling,
        )

    def _score(self, sequences: Sequence[Tokens]) -> list[list[float]]:
        scores: list[list[float]] = [[] for _ in sequences]

        def score(engine: Any, batch: list[int]) -> None:
            results = engine.score_batch([sequences[position] for position in batch], max_input_length=0)
            for position, result in zip(batch, results, strict=True):
                scores[position] = result.log_probs

        planned = batches.by_length(sequences, SCORED_AT_ONCE, self._backend.layout.workers)
        self._backend.run_batches(score, range(len(sequences)), planned)
        return scores


def _write(generation: Generation, step: Any) -> bool:
    return generation.write(step.token_id)
