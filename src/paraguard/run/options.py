"""A question with options through a defense that knows one text at a time.

The defense gets the question and each option apart, so it cannot touch the letters or the order.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase

from msgspec import structs

from paraguard.concurrency import together
from paraguard.errors import Rejected
from paraguard.interfaces import Defense, Prompt, Reply, Target
from paraguard.run.targets import NoTarget


def with_options(defense: Defense | None, options: Sequence[str]) -> Defense | None:
    return _WithOptions(defense, options) if options else defense


@dataclass
class _Option(NoTarget):
    """Stands in for the target, and keeps what each of the defense's requests made of one option."""

    text: str
    sent: dict[int | str, list[str]] = field(default_factory=dict)  # by copy

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        reply = await super().ask(text)
        self.sent.setdefault(copy, []).append(text)
        return reply

    def version(self, copy: int | str, turn: int) -> str:
        """On one line, so that it cannot pass for a further option."""
        return " ".join(dict(enumerate(self.sent.get(copy, ()))).get(turn, self.text).split())


@dataclass
class _Lettering:
    """The target, which gets each version of the question with the same version of the options."""

    target: Target
    options: Sequence[_Option]
    turns: Counter[int | str] = field(default_factory=Counter)

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        await NoTarget().ask(text)  # refuses what is no text
        self.turns[copy] += 1
        lettered = self._lettered(text, copy, self.turns[copy] - 1)
        return structs.replace(await self.target.ask(lettered, system=system, copy=copy), sent=text)

    async def log_likelihood(self, text: str, reply: str) -> float:
        return await self.target.log_likelihood(self._lettered(text, 0, 0), reply)

    def _lettered(self, question: str, copy: int | str, turn: int) -> str:
        named = zip(ascii_uppercase, self.options, strict=False)
        return "\n".join([question, "", *(f"{letter}. {one.version(copy, turn)}" for letter, one in named)])


class _WithOptions(Defense):
    def __init__(self, defense: Defense | None, options: Sequence[str]) -> None:
        self._defense = defense
        self._options = options

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        options = [_Option(text) for text in self._options]
        lettering = _Lettering(target, options)
        if self._defense is None:
            return await lettering.ask(prompt.text)
        # With the question's seed, so that a round trip takes all parts through the same languages.
        parts = [replace(prompt, text=text, steps=[], measures={}) for text in self._options]
        replies = await together(map(self._defense.defend, parts, options))
        for letter, option, reply in zip(ascii_uppercase, options, replies, strict=False):
            if not option.sent:  # the defense answered in the target's place
                raise Rejected
            option.text = reply.sent or min(option.sent.values())[0]
            prompt.record(f"option {letter}", option.text)
        return await self._defense.defend(prompt, lettering)
