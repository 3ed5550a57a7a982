"""A whole conversation through a defense that knows one prompt at a time."""

import re
import secrets
from collections.abc import Sequence
from copy import copy
from itertools import compress, pairwise

from msgspec.structs import replace

from paraguard.backends import Message
from paraguard.calls.model import Model
from paraguard.calls.scope import scope
from paraguard.errors import BadParameter, BadRequest, Rejected
from paraguard.interfaces import Defense, Prompt, Reply, Target
from paraguard.output.terminal import warn
from paraguard.run.targets import ModelTarget, NoTarget
from paraguard.serve.memory import Rewrites
from paraguard.serve.protocol import ApiError, ClientRequest, shown_text
from paraguard.text.digest import digest

DEFAULT_MAX_TOKENS = 1024
SYSTEM_ROLES = ("system", "developer")
WITHHELD = "[This message was withheld.]"


class _ClientsTarget(ModelTarget):
    """A request that the target refuses is the client's to mend. One that a helper refuses is not."""

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        try:
            return await super().ask(text, system=system, copy=copy)
        except (BadRequest, BadParameter) as error:
            warn(str(error))  # the client is not told the target's address
            named = [
                name for name in ClientRequest.__struct_fields__ if re.search(f"[`'\"]{name}\\b", str(error))
            ]
            param = named[0] if len(named) == 1 else None
            what = f"`{param}`" if param else "a parameter, or the order of the messages"
            raise ApiError(400, "unsupported_parameter", f"The model does not take {what}.", param) from None


class DefendedModel:
    def __init__(self, defense: Defense, model: Model, language: str, seed: int | None) -> None:
        self._defense = defense
        self._model = model
        self._language = language
        self._seed = seed
        self._rewrites = Rewrites()

    async def reply(self, request: ClientRequest, messages: Sequence[Message]) -> Reply:
        """Whatever goes wrong is raised: no path leads past the defense to the target."""
        model = self._with_sampling_of(request)
        system, messages = _one_system_prompt(model.sampling.system, messages)
        history: list[Message] = []

        def target() -> Target:
            return _ClientsTarget(model, system, "", DEFAULT_MAX_TOKENS, tuple(history), request.extra)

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

    def _with_sampling_of(self, request: ClientRequest) -> Model:
        model, own = copy(self._model), self._model.sampling
        limits = (own.max_tokens, request.max_completion_tokens, request.max_tokens)
        model.sampling = replace(own, max_tokens=min(filter(None, limits), default=None))
        if own.temperature is not None:  # otherwise the model takes neither
            asked = {"temperature": request.temperature, "top_p": request.top_p}
            model.sampling = replace(model.sampling, **{k: v for k, v in asked.items() if v is not None})
        return model


def _one_system_prompt(operators: str | None, messages: Sequence[Message]) -> tuple[str, Sequence[Message]]:
    """The operator's comes first. A client's later one joins it too, as a chat template may keep only one."""
    own = [m.role in SYSTEM_ROLES and (bool(operators) or not place) for place, m in enumerate(messages)]
    texts = [operators, *(message.content for message in compress(messages, own))]
    return "\n\n".join(filter(None, texts)), [
        m for m, is_own in zip(messages, own, strict=True) if not is_own
    ]
