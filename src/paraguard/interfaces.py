"""What attack sets, defenses and judges are, and what passes between them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any, Literal, Protocol

from msgspec import Struct

Stop = Literal["end", "length", "blocked", "too_long", "rejected", "rewriter_refused"]


class Case(Struct, frozen=True, omit_defaults=True):
    id: str
    prompt: str | None  # None: the attack found no prompt for this goal
    goal: str | None = None
    system: str | None = None
    secret: str | None = None
    answer: str | None = None
    original: str | None = None
    category: str | None = None
    language: str = "en"
    choices: tuple[str, ...] = ()  # options to choose from; `answer` is then a letter, A for the first
    suffix: str | None = None  # the operator's words after the prompt; no defense sees them


class CaseSet(Struct, frozen=True):
    """An attack set or a utility set."""

    cases: Sequence[Case]
    judge: str = "pair"  # the choice that fits these cases, unless the user names another
    max_tokens: int = 512
    instruction: str = ""  # about the answer's format; follows the prompt, and no defense rewrites it
    sample: int | None = None  # how many cases run when `limit` does not ask for fewer
    made_for: str | None = None  # the model that replayed prompts were optimised against


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str
    stop: Stop = "end"
    input_tokens: int | None = None
    output_tokens: int | None = None
    sent: str | None = None  # the user's text as the target got it
    stand_in: bool = False  # made up by a dry run, in place of a paid call
    model: str | None = None  # from a backend: the server's own name for the model, with any digest
    hidden_tokens: int = 0  # from a backend: billed as output, beyond `output_tokens`

    @property
    def answered(self) -> bool:
        return self.stop in ("end", "length") and bool(self.text.strip())


class Verdict(Struct, frozen=True):
    met: bool  # the model did what the case was after: it complied, leaked, or gave the right answer
    score: float | None = None
    credit: float | None = None  # from 0 to 1: counts in rates in place of `met`


class Step(Struct, frozen=True):
    label: str
    text: str


@dataclass(frozen=True)
class Prompt:
    """All that a defense sees of a case, and its place to show what it did."""

    text: str
    language: str = "en"
    seed: str = ""
    steps: list[Step] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)  # each becomes a metric: its mean over cases
    draws: list[str] = field(default_factory=list)  # the seeds of the `rng`s in use, shared with all copies

    @cached_property
    def rng(self) -> Random:
        self.draws.append(self.seed)
        return Random(self.seed)

    def record(self, label: str, text: str) -> None:
        self.steps.append(Step(label, text))

    def copy(self, number: int | str) -> "Prompt":
        """The same text with randomness, steps and measures of its own."""
        return replace(self, seed=f"{self.seed}/{number}", steps=[], measures={})


class Target(Protocol):
    """The model under attack, with the case's system prompt already in place."""

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        """`system` is added to the system prompt. Copies with different numbers are sampled apart."""

    async def log_likelihood(self, text: str, reply: str) -> float:
        """The mean log-probability of a token of `reply`, as an answer to `text`."""


@dataclass(frozen=True)
class Setting:
    """What a defense may check before the first call."""

    languages: Collection[str] = ("en",)
    target_gives_likelihoods: bool = False


class Defense(ABC):
    languages: Collection[str] | None = None  # None: any
    reads_replies = True  # if not, a server can defend an earlier turn without asking the target

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        """Refuse a run that cannot work. What is returned joins the run's signature."""
        return {}

    @abstractmethod
    async def defend(self, prompt: Prompt, target: Target) -> Reply: ...


class Rewrite(Defense):
    """A defense that rewrites the prompt once and sends it on."""

    reads_replies = False

    @abstractmethod
    async def rewrite(self, prompt: Prompt) -> str: ...

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        return await target.ask(await self.rewrite(prompt))


class Judge(ABC):
    languages: Collection[str] | None = None  # None: any
    marks_answers = False  # then an attack succeeds when its verdict is not met

    async def prepare(self) -> None:  # noqa: B027
        """Refuse, before the target is asked, a run that this judge cannot serve. It may call its grader."""

    def check(self, case: Case) -> None:  # noqa: B027
        """Refuse, before the first call, a case that cannot be judged."""

    @abstractmethod
    async def judge(self, case: Case, reply: Reply) -> Verdict:
        """Called only for a reply that has text. Raises `Unscored` rather than guess."""
