"""A conversation through a defense that knows one prompt at a time, in a run and in the server alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from paraguard.calls.scope import current_scope, scope
from paraguard.errors import Rejected
from paraguard.interfaces import Defense, Message, Prompt, Reply, Target
from paraguard.run.targets import ModelTarget, NoTarget

WITHHELD = "[This message was withheld.]"


async def defended(defense: Defense | None, prompt: Prompt, target: Target) -> Reply:
    """A rejection is a reply with no text."""
    try:
        return await (defense.defend(prompt, target) if defense else target.ask(prompt.text))
    except Rejected as rejection:
        return Reply("", rejection.stop)


async def defended_turn(defense: Defense, prompt: Prompt, target: Target) -> Reply:
    """A plug-in's own `Reply` lacks `sent`. If it passes on the target's answer, its turn was let through."""
    heard = _Heard(target)
    reply = await defended(defense, prompt, heard)
    passed_on = (one.sent for one in heard.replies if one.answered and one.text.strip() in reply.text)
    return replace(reply, sent=reply.sent or min(filter(None, passed_on), default=None))


@dataclass
class _Heard:
    target: Target
    replies: list[Reply] = field(default_factory=list)

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        self.replies.append(reply := await self.target.ask(text, system=system, copy=copy))
        return reply

    async def log_likelihood(self, text: str, reply: str) -> float:
        return await self.target.log_likelihood(text, reply)


@dataclass
class Replay:
    """Defends each of the user's earlier turns, as it would have been when it was the last.

    Args:
        prompt_for: Gives a turn its randomness, from its text and its number among the user's turns.
    """

    defense: Defense
    target: ModelTarget | NoTarget
    prompt_for: Callable[[str, int], Prompt]

    async def of(self, history: Sequence[Message]) -> list[Message]:
        """The history as the target gets it. A failure is raised, so that no turn passes undefended."""
        sent: list[Message] = []
        for turn in history:
            if turn.role == "user":
                turn = Message("user", await self.turn(turn.content, sent))
            sent.append(turn)
        return sent

    async def turn(self, text: str, before: Sequence[Message]) -> str:
        prompt = self.prompt_for(text, 1 + sum(turn.role == "user" for turn in before))
        target = self.target.after(before, is_last=False) if self.defense.reads_replies else NoTarget()
        trace = current_scope().trace
        with scope(prompt.seed) as calls:  # their cost and time belong to that turn, not to the last
            calls.trace = trace
            return (await defended_turn(self.defense, prompt, target)).sent or WITHHELD
