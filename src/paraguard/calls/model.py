"""A chat model in a role, as defenses and judges get it."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import replace

from paraguard.backends import ChatRequest, GivesLikelihoods, Message, NamesItsModel, ScoreRequest
from paraguard.calls.chat import Completions, ModelName, Scores, is_cut
from paraguard.calls.ledger import FREE, Price
from paraguard.calls.reading import ReasoningHabit, no_answer
from paraguard.calls.scope import current_scope, scope
from paraguard.calls.service import Service, key_of
from paraguard.errors import Unscored
from paraguard.interfaces import Reply
from paraguard.text.digest import digest
from paraguard.text.reasoning import answer_in, form_named


class Sampling(Struct, frozen=True):
    temperature: Annotated[float, Meta(ge=0)] | None = 0.0  # None: the model takes none
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None  # None: what fits the task
    system: str | None = None  # a target's system prompt, for cases that bring none
    reasoning: str | tuple[str, ...] = "auto"  # the form in which it stands in a reply

    def __post_init__(self) -> None:
        if self.reasoning != "auto":
            form_named(self.reasoning)

    def signature(self) -> dict[str, Any]:
        return {
            key: value for key, value in to_builtins(self).items() if (key, value) != ("reasoning", "auto")
        }


class Model:
    """What a plug-in gets for a parameter named `rewriter`, `grader` or `scorer`."""

    def __init__(self, service: Service, role: str, price: Price = FREE, **sampling: Any) -> None:
        self.role = role
        self.sampling = Sampling(**sampling)
        self.gives_likelihoods = isinstance(service.backend, GivesLikelihoods)
        self.is_local = service.backend.local
        self._service = service
        self._completions = Completions(service, role, price)
        self._scores = Scores(service.backend, role, price, service.cache)
        self._names = ModelName(service.backend, role, FREE, None)
        own = self.sampling
        greedy = None if own.temperature is None else 0.0
        self._habit = ReasoningHabit(service, self._completions, own.reasoning, greedy, own.max_tokens)
        self._name_unasked = bool(service.cache) and isinstance(service.backend, NamesItsModel)
        self._answered_by: set[str | None] = set()

    async def chat(
        self,
        messages: Sequence[Message],
        *,
        max_tokens: int = 512,
        temperature: float | None = None,
        top_p: float | None = None,
        extra: Mapping[str, Any] | None = None,
        schema: Mapping[str, Any] | None = None,
        copy: int | str = 0,
        attempt: int = 0,
    ) -> Reply:
        """The answer, less any reasoning. Each sampled call is a new sample, and a rerun repeats them all.

        Args:
            messages: The conversation, ending with the user's turn.
            max_tokens: What fits the task. The user's setting wins.
            temperature: In place of the user's setting, unless the model takes none.
            top_p: Likewise.
            extra: Further fields of an OpenAI request, such as `stop`.
            schema: A JSON schema for the reply. Not every server holds to one, so ask for the form too.
            copy: Names a sample, so that it does not depend on the order of the calls.
            attempt: A new number is a new call, also at temperature 0.

        Raises:
            Unscored: There is no answer. Let it pass, and the case is left out of the rates.
        """
        if self.sampling.temperature is None:
            temperature, top_p = None, self.sampling.top_p
        else:
            temperature = float(self.sampling.temperature if temperature is None else temperature)
            top_p = self.sampling.top_p if top_p is None else top_p
        limit = self.sampling.max_tokens or max_tokens
        request = ChatRequest(tuple(messages), limit, temperature, top_p, None, extra or {}, schema)
        if temperature != 0:
            request = replace(request, seed=self._next_seed(request, copy, attempt))
        plain = replace(request, schema=None)
        if schema and self._completions.stored(key_of(plain, attempt), plain):
            request = plain  # an answer that was paid for without the schema still stands
        if self._name_unasked:
            await self._ask_for_name()
        reply, seconds = await self._service.timed_call(self._completions, request, attempt)
        return reply if reply.stand_in else await self._read(request, reply, seconds)

    async def log_probabilities(self, text: str, after: Sequence[Message] = ()) -> list[float]:
        """Of each token. Check `gives_likelihoods` before the first call.

        Args:
            text: What is scored.
            after: A conversation to which `text` is the reply. With none, it stands alone.
        """
        scores = await self._service.call(self._scores, ScoreRequest(tuple(after), text))
        if scores is None:
            raise Unscored("too_long", f"the text is longer than the {self.role}'s context")
        return scores

    @property
    def served(self) -> str | None:
        """The server's own name for the model that has answered, with its digest where it gave one."""
        return self._service.served.name if any(self._answered_by) else None

    @property
    def name(self) -> str | None:
        """The served model's, where it is not just a version of the one that was asked for."""
        asked = _letters(str(self._service.identity.get("model") or ""))
        name = re.split(r"[/\\]", (self.served or "").rsplit(" @", 1)[0])[-1]
        return None if not name or (asked and (asked in _letters(name) or _letters(name) in asked)) else name

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.name and (asked := self._service.identity.get("model")):
            notes.append(f"The {self.role} was asked for as {asked}, but its server answered as {self.name}.")
        if self.served and None in self._answered_by:
            notes.append(
                f"Some of the {self.role}'s answers were cached by paraguard 0.1, which did not record the "
                f"model. If they may not be from {self.served}, run again with a new cache_dir."
            )
        return notes

    def _next_seed(self, request: ChatRequest, copy: int | str, attempt: int) -> int:
        case, call = current_scope(), digest((self.role, request, copy, attempt))
        earlier = case.samples[call]
        case.samples[call] += 1
        return int(digest((case.seed, copy, attempt, *[earlier] * bool(earlier))), 16) % 2**31

    async def _ask_for_name(self) -> None:
        """Before the cache answers for a model that its server may no longer hold."""
        with scope(""):
            name = await self._service.call(self._names, "model")
        self._name_unasked = False
        self._service.served.heard(name)

    async def _read(self, request: ChatRequest, reply: Reply, seconds: float) -> Reply:
        self._answered_by.add(reply.model)
        if reply.stop == "too_long":
            raise Unscored("too_long", f"the prompt is longer than the {self.role}'s context")
        if is_cut(request, reply):
            reply = replace(reply, stop="length")
        text, stop = "", reply.stop
        try:
            if stop != "blocked":
                asked = "\n".join(message.content for message in request.messages)
                form = await self._habit.form_for(reply, asked)
                answer, was_cut = answer_in(reply.text, stop == "length", form, asked)
                if not answer.strip() and (was_cut or reply.text.strip()):
                    raise no_answer(self.role, was_cut)
                text, stop = answer, "length" if was_cut else "end"
        finally:
            if self.role == "target":
                case = current_scope()
                case.received[text] = reply.text, reply.stop
                case.answer_seconds[text] = max(seconds, case.answer_seconds.get(text, 0))
        return Reply(text, stop, reply.input_tokens, reply.output_tokens)


def _letters(name: str) -> str:
    """Less the maker, the spelling and an alias's ending."""
    return re.sub(r"latest$|[\W_]", "", name.rpartition("/")[2].lower())
