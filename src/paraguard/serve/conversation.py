"""A client's conversation, answered by the defended target."""

import re
import secrets
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import compress

from msgspec.structs import replace

from paraguard.calls.model import Model
from paraguard.calls.scope import scope
from paraguard.data.conversations import SYSTEM_ROLES
from paraguard.errors import BadParameter, BadRequest
from paraguard.interfaces import Defense, Message, Prompt, Reply
from paraguard.output.terminal import warn
from paraguard.run.conversation import WITHHELD, Replay, defended_turn
from paraguard.run.targets import ModelTarget
from paraguard.serve.memory import Rewrites
from paraguard.serve.protocol import ApiError, ClientRequest, shown_text
from paraguard.text.digest import digest

DEFAULT_MAX_TOKENS = 1024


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


@dataclass
class _RememberingReplay(Replay):
    """A turn keeps the rewrite that it had when it was answered."""

    rewrites: Rewrites
    messages: Sequence[Message]

    async def turn(self, text: str, before: Sequence[Message]) -> str:
        answer = self.messages[len(before) + 1].content
        if (sent := self.rewrites.recall(text, answer)) is None:
            self.rewrites.keep(text, answer, sent := await super().turn(text, before))
        return sent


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
        target = _ClientsTarget(model, system, "", DEFAULT_MAX_TOKENS, request.extra)
        replay = _RememberingReplay(self._defense, target, self._prompt, self._rewrites, messages)
        history, prompt = await replay.of(messages[:-1]), self._prompt(messages[-1].content)
        with scope(prompt.seed):
            reply = await defended_turn(self._defense, prompt, target.after(history))
        self._rewrites.keep(prompt.text, shown_text(reply), reply.sent or WITHHELD)
        return reply

    def _prompt(self, text: str, number: int = 0) -> Prompt:
        """A turn's place must not change its seed, as a client may drop the oldest turns."""
        seed = secrets.token_hex() if self._seed is None else f"{self._seed}/{digest(text)}"
        return Prompt(text, self._language, seed)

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
