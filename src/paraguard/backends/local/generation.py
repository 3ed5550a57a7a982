"""One reply as a local model writes it, whichever engine runs the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from paraguard.backends import ChatRequest
from paraguard.backends.local.batches import Tokens
from paraguard.backends.local.chat_format import ChatFormat
from paraguard.errors import BadRequest
from paraguard.interfaces import Reply

NO_EFFECT = {"frequency_penalty": 0, "presence_penalty": 0, "n": 1, "logprobs": False, "logit_bias": {}}


@dataclass
class Generation:
    format: ChatFormat
    prompt: Tokens
    limit: int
    stops: list[str]
    temperature: float  # 0: greedy
    top_p: float
    seed: int
    written: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, request: ChatRequest, format: ChatFormat) -> "Generation":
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
        prompt, seed = format.prompt(request.messages), request.extra.get("seed")
        is_greedy = request.temperature == 0 or request.top_p == 0
        return cls(
            format,
            prompt,
            limit=min(request.max_tokens, format.context - len(prompt)),
            stops=[text for text in stops if text],
            temperature=0 if is_greedy else request.temperature or 1,
            top_p=1 if is_greedy else request.top_p or 1,
            seed=(seed if isinstance(seed, int) else request.seed or 0) % 2**31,
        )

    def write(self, token: int) -> bool:
        """Whether it is the last."""
        self.written.append(token)
        is_last = token in self.format.end_ids or len(self.written) >= self.limit
        return is_last or (bool(self.stops) and self._text()[1])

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


class ChatEngine(Protocol):
    async def generate(self, generations: Sequence[Generation]) -> None:
        """Writes to each until it has its last token."""

    async def score(self, sequences: Sequence[Tokens], format: ChatFormat) -> list[list[float]]:
        """The log-probability of each token but the first."""

    async def close(self) -> None: ...
