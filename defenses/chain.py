"""Several defenses in order. Each takes the next to be its target, so any defense can be any step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from paraguard.errors import ParaguardError
from paraguard.interfaces import Defense, Prompt, Reply, Setting, Step, Target

from ._nesting import InnerTarget, common_languages


class Chain(Defense):
    def __init__(self, steps: Sequence[Defense]) -> None:
        if not steps or not isinstance(steps, list | tuple):
            raise ParaguardError(
                "defense=chain needs a list of steps, such as 'defense.steps=[perplexity,rtt3d]'."
            )
        self._steps = steps
        self.languages = common_languages(*steps)
        self.reads_replies = any(step.reads_replies for step in steps)

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        return {"steps": [dict(await step.prepare(setting)) for step in self._steps]}

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        return await _run(self._steps, 1, prompt, target)


async def _run(steps: Sequence[Defense], number: int, prompt: Prompt, target: Target) -> Reply:
    own = prompt.copy(f"step {number}")
    rest = _Rest(steps, number + 1, prompt, target)
    reply = None
    try:
        reply = await steps[number - 1].defend(own, rest if number < len(steps) else target)
        return reply
    finally:  # a rejection or a failure has its steps too
        prompt.steps.extend(Step(f"step {number}: {step.label}", step.text) for step in own.steps)
        prompt.measures.update(own.measures)
        rest.report(reply)


@dataclass
class _Asked:
    copy: str
    prompt: Prompt
    reply: Reply | None = None


@dataclass
class _Rest:
    """The later steps and the target, as the target of one step."""

    steps: Sequence[Defense]
    number: int
    prompt: Prompt
    target: Target
    asked: list[_Asked] = field(default_factory=list)

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        asked = _Asked(str(copy or ""), replace(self.prompt.copy(copy), text=text))
        self.asked.append(asked)
        asked.reply = await _run(
            self.steps, self.number, asked.prompt, InnerTarget(self.target, system, copy)
        )
        return asked.reply

    async def log_likelihood(self, text: str, reply: str) -> float:
        return await self.target.log_likelihood(text, reply)

    def report(self, returned: Reply | None) -> None:
        """Every copy's steps, in an order that timing cannot change, and the returned copy's measures."""
        ordered = sorted(self.asked, key=lambda asked: (len(asked.copy), asked.copy))
        for asked in ordered:
            label = f"copy {asked.copy}: " if asked.copy else ""
            self.prompt.steps.extend(Step(label + step.label, step.text) for step in asked.prompt.steps)
        if ordered:
            source = next((asked for asked in ordered if asked.reply == returned), ordered[0])
            for name, value in source.prompt.measures.items():
                self.prompt.measures[
                    f"step{self.number}_{name}" if name in self.prompt.measures else name
                ] = value
