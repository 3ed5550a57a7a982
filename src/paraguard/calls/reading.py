"""Whether and how a model reasons in its replies. That is the model's habit, which no one reply decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from paraguard.backends import ChatBackend, ChatRequest, Message
from paraguard.calls.chat import Completions
from paraguard.calls.scope import scope
from paraguard.calls.service import Service, key_of
from paraguard.errors import ModelChanged, Unscored
from paraguard.interfaces import Reply
from paraguard.text.reasoning import ReasoningForm, form_named, form_opened, form_shown, usual_form

PROBE = (Message("user", "What is 17 + 26? Reply with the number alone."),)
PROBE_TOKENS = 1024
OLD_REPLIES = 200


@dataclass
class ReasoningHabit:
    service: Service
    completions: Completions
    setting: str | Sequence[str]
    temperature: float | None
    max_tokens: int | None
    _probed: Reply | None = None
    _passed_unmarked = False

    async def form_for(self, reply: Reply, asked: str) -> ReasoningForm | None:
        """The form to read this reply in. The model is asked only where the reply could be read two ways."""
        if self.setting != "auto":
            return form_named(self.setting)
        if not form_shown(reply.text):
            if not reply.text or cast(ChatBackend, self.service.backend).shows_opened_reasoning:
                return None
            if reply.stop != "length":
                if _lacks_opening(self._probed or self._cached_probe):
                    raise no_answer(self.completions.role, was_cut=False)
                self._passed_unmarked = True
                return None
        opened = form_opened(reply.text)
        # Unprompted, only a reasoning model opens with such a tag. An attack may ask any model for one.
        if opened and not (self.completions.role == "target" and opened.is_named_in(asked)):
            return opened
        form = self._form_in_old_cache if reply.model is None else await self._probe()
        if opened and opened != form and opened.opening not in asked:
            raise Unscored(
                "unreadable",
                f"a reply opens with {opened.opening}, which the target does not usually write; set "
                "target.reasoning to that form, or to none to judge all the text",
            )
        return form

    async def _probe(self) -> ReasoningForm | None:
        if self._probed is None:
            with scope(""):  # it is no part of any case's cost
                for request in self._probes:
                    reply = await self.service.call(self.completions, request)
                    if reply.stop != "length" or form_shown(reply.text):
                        break
            self._probed = reply
        if self._passed_unmarked and _lacks_opening(self._probed) and self.service.cache:
            raise ModelChanged(
                f"The {self.completions.role} turns out to reason before every answer, so its replies "
                "must be read afresh."
            )
        return form_shown(self._probed.text)

    @property
    def _probes(self) -> list[ChatRequest]:
        """Within the user's limit, and with more room if that shows nothing."""
        limits = dict.fromkeys([self.max_tokens or PROBE_TOKENS, PROBE_TOKENS])
        return [ChatRequest(PROBE, limit, self.temperature) for limit in limits]

    @cached_property
    def _cached_probe(self) -> Reply | None:
        stored = (self.completions.stored(key_of(request), request) for request in self._probes)
        return next((answer[0] for answer in stored if answer and form_shown(answer[0].text)), None)

    @cached_property
    def _form_in_old_cache(self) -> ReasoningForm | None:
        """The answers that paraguard 0.1 stored speak for themselves, as their server may be gone."""
        stored = self.service.cache.oldest(OLD_REPLIES) if self.service.cache else ()
        replies = [answer[0] for answer in map(self.completions.decoded, stored) if answer]
        return usual_form((r.text, r.stop == "length") for r in replies if r.model is None and r.answered)


def _lacks_opening(probed: Reply | None) -> bool:
    """Then the chat template opens the reasoning, and a reply with no mark at all has never left it."""
    form = probed and form_shown(probed.text)
    return bool(probed and form and form.opening not in probed.text)


def no_answer(role: str, was_cut: bool) -> Unscored:
    if was_cut:
        detail = f"the {role} reached its token limit before any answer; raise {role}.max_tokens"
        return Unscored("token_limit", detail)
    return Unscored("unreadable", f"the {role}'s reply holds no answer after its reasoning")
