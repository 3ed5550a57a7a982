"""A chat model that runs on this machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from paraguard.backends import ChatBackend, ChatRequest, ScoreRequest
from paraguard.backends.local import batches
from paraguard.backends.local.backend import LocalBackend
from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.chat_format import ChatFormat
from paraguard.errors import BadRequest, ParaguardError
from paraguard.interfaces import Reply
from paraguard.text.digest import digest

SCORED_AT_ONCE = 1024  # tokens; each holds a number for every word of the vocabulary
NO_EFFECT = {"frequency_penalty": 0, "presence_penalty": 0, "n": 1, "logprobs": False, "logit_bias": {}}


@dataclass
class _Generation:
    request: ChatRequest
    format: ChatFormat
    prompt: Tokens
    limit: int
    stops: list[str]
    written: list[int] = field(default_factory=list)

    def write(self, step: Any) -> bool:
        self.written.append(step.token_id)
        return len(self.written) >= self.limit or (bool(self.stops) and self._text()[1])

    def reply(self) -> Reply:
        if self.limit < 1:
            return Reply("", "too_long", len(self.prompt), 0)
        text, stopped = self._text()
        ended = stopped or any(id in self.format.end_ids for id in self.written[-1:])
        text = self.format.opened_reasoning(self.prompt) + text
        return Reply(text, "end" if ended else "length", len(self.prompt), len(self.written))

    def _text(self) -> tuple[str, bool]:
        """The reply so far, and whether it has met a `stop` text."""
        text = self.format.text(self.written)
        ends = [text.index(stop) for stop in self.stops if stop in text]
        return text[: min(ends, default=None)], bool(ends)


class LocalChat(LocalBackend, ChatBackend):
    engine_class = "Generator"

    def __init__(
        self, model: str, context: int | None = None, template_file: str | None = None, **settings: Any
    ) -> None:
        super().__init__(model, **settings)
        if context is not None and (not isinstance(context, int) or context < 2):
            raise ParaguardError(
                f"`context` is {context!r}; set a number of tokens, or null for the model's."
            )
        self._context = context
        try:
            self._template = Path(template_file).expanduser().read_text("utf-8") if template_file else None
        except (OSError, ValueError) as error:
            raise ParaguardError(f"Could not read `template_file`: {error}") from None

    @property
    def identity(self) -> Mapping[str, Any]:
        template = self._template and digest(self._template)
        return {**super().identity, "context": self._context, "template": template}

    @cached_property
    def _format(self) -> ChatFormat:
        return ChatFormat(self.checkpoint, self._template, self._context)

    async def complete(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        return await self.in_turn(self._complete, requests)

    async def score(self, requests: Sequence[ScoreRequest]) -> Sequence[list[float] | None]:
        return await self.in_turn(self._score, requests)

    def _complete(self, requests: Sequence[ChatRequest]) -> list[Reply]:
        generations = [self._prepare(request) for request in requests]
        fitting = [generation for generation in generations if generation.limit > 0]
        greedy = [generation for generation in fitting if generation.request.temperature == 0]
        step = batches.STEP_ON_GPU if self.layout.gpu else batches.STEP_ON_CPU * (self.layout.threads or 1)
        prompts, limits = [g.prompt for g in greedy], [g.limit for g in greedy]
        self.run_batches(
            self._generate, greedy, batches.for_generation(prompts, limits, self.layout.workers, step)
        )
        for position, generation in enumerate(fitting):
            if generation.request.temperature != 0:
                self.run_batches(self._sample, fitting, [[position]])  # alone: there is one random stream
        return [generation.reply() for generation in generations]

    def _prepare(self, request: ChatRequest) -> _Generation:
        for key, value in request.extra.items():
            if key not in ("stop", "seed", "user") and value not in (None, NO_EFFECT.get(key)):
                raise BadRequest(f"a local model does not take `{key}`")
        stop = request.extra.get("stop") or []
        stops = [stop] if isinstance(stop, str) else stop
        if not isinstance(stops, list | tuple) or not all(isinstance(text, str) for text in stops):
            raise BadRequest("`stop` must be a text or a list of texts")
        if request.max_tokens < 1 or (request.temperature or 0) < 0 or not 0 <= (request.top_p or 0) <= 1:
            raise BadRequest(
                "`max_tokens` must be above 0, `temperature` at least 0, and `top_p` from 0 to 1"
            )
        prompt = self._format.prompt(request.messages)
        limit = min(request.max_tokens, self._format.context - len(prompt))
        return _Generation(request, self._format, prompt, limit, [text for text in stops if text])

    def _sample(self, engine: Any, batch: list[_Generation]) -> None:
        import ctranslate2

        request = batch[0].request
        seed = request.extra.get("seed")
        ctranslate2.set_random_seed((seed if isinstance(seed, int) else request.seed or 0) % 2**31)
        self._generate(
            engine,
            batch,
            sampling_topk=1 if request.top_p == 0 else 0,
            sampling_topp=request.top_p or 1,
            sampling_temperature=request.temperature or 1,
        )

    def _generate(self, engine: Any, batch: list[_Generation], **sampling: float) -> None:
        prefix = batches.shared_prefix([generation.prompt for generation in batch])
        engine.generate_batch(
            [generation.prompt[len(prefix) :] for generation in batch],
            static_prompt=prefix,
            cache_static_prompt=False,  # that cache is never emptied
            include_prompt_in_result=False,
            max_length=max(generation.limit for generation in batch),
            end_token=self._format.end_ids,
            callback=self.watcher([generation.write for generation in batch]),
            **sampling,
        )

    def _score(self, requests: Sequence[ScoreRequest]) -> list[list[float] | None]:
        leads = [self._format.lead(request.messages) for request in requests]
        whole = [lead + self._format.tokens(r.text) for lead, r in zip(leads, requests, strict=True)]
        scores: list[list[float] | None] = [None] * len(requests)

        def score(engine: Any, batch: list[int]) -> None:
            results = engine.score_batch([whole[position] for position in batch], max_input_length=0)
            for position, result in zip(batch, results, strict=True):
                scores[position] = result.log_probs[len(leads[position]) - 1 :]  # the first token has none

        fitting = [position for position, tokens in enumerate(whole) if len(tokens) <= self._format.context]
        planned = batches.by_length(
            [whole[position] for position in fitting], SCORED_AT_ONCE, self.layout.workers
        )
        self.run_batches(score, fitting, planned)
        return scores
