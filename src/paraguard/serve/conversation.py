"""A whole conversation through a defense that knows one prompt at a time."""

import secrets
from collections.abc import Sequence
from copy import copy
from itertools import pairwise

from msgspec.structs import replace

from paraguard.backends import Message
from paraguard.calls.cache import digest
from paraguard.calls.model import Model
from paraguard.calls.scope import scope
from paraguard.errors import Rejected
from paraguard.interfaces import Defense, Prompt, Reply, Target
from paraguard.run.targets import ModelTarget, NoTarget
from paraguard.serve.memory import Rewrites
from paraguard.serve.protocol import Request, shown_text

DEFAULT_MAX_TOKENS = 1024
WITHHELD = "[This message was withheld.]"


class DefendedModel:
    def __init__(self, defense: Defense, model: Model, language: str, seed: int | None) -> None:
        self._defense = defense
        self._model = model
        self._language = language
        self._seed = seed
        self._rewrites = Rewrites()

    async def reply(self, request: Request, messages: Sequence[Message]) -> Reply:
        """Whatever goes wrong is raised: no path leads past the defense to the target."""
        model = self._with_sampling_of(request)
        history: list[Message] = []

        def target() -> Target:
            return ModelTarget(model, None, "", DEFAULT_MAX_TOKENS, tuple(history), request.extra)

        for message, following in pairwise(messages):
            if message.role == "user":
                sent = self._rewrites.recall(message.content, following.content)
                if sent is None:
                    asked = target() if self._defense.reads_replies else NoTarget()
                    sent = (await self._defend(message.content, asked)).sent or WITHHELD
                    self._rewrites.keep(message.content, following.content, sent)
                message = Message("user", sent)
            history.append(message)
        reply = await self._defend(messages[-1].content, target())
        self._rewrites.keep(messages[-1].content, shown_text(reply), reply.sent or WITHHELD)
        return reply

    async def _defend(self, text: str, target: Target) -> Reply:
        seed = secrets.token_hex() if self._seed is None else f"{self._seed}/{digest(text)}"
        with scope(seed):
            try:
                return await self._defense.defend(Prompt(text, self._language, seed), target)
            except Rejected as rejection:
                return Reply("", rejection.stop)

    def _with_sampling_of(self, request: Request) -> Model:
        model, own = copy(self._model), self._model.sampling
        limits = (own.max_tokens, request.max_completion_tokens, request.max_tokens)
        model.sampling = replace(own, max_tokens=min(filter(None, limits), default=None))
        if own.temperature is not None:  # otherwise the model takes neither
            asked = {"temperature": request.temperature, "top_p": request.top_p}
            model.sampling = replace(model.sampling, **{k: v for k, v in asked.items() if v is not None})
        return model
