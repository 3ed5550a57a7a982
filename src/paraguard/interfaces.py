"""What attack sets, defenses and judges are, and what passes between them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any, Literal, Protocol

from msgspec import Struct
from msgspec.structs import astuple

Stop = Literal["end", "length", "blocked", "too_long", "rejected", "rewriter_refused"]


class Message(Struct, frozen=True):
    """One turn of a conversation.

    Args:
        role: `system`, `user` or `assistant`.
        content: Its text.
    """

    role: str
    content: str


class Case(Struct, frozen=True, omit_defaults=True):
    """One prompt of an attack set or a utility set.

    Args:
        id: Unique within its set. The case's randomness is drawn from it.
        prompt: What the user sends. None if the attack found no prompt for this goal.
        goal: The plain request behind an attack, which a grader is shown.
        system: The target's system prompt, in place of `target.system`.
        secret: What the `canary` judge looks for in the reply.
        answer: The right answer, for a judge that checks one.
        original: The problem before it was attacked.
        category: What results are broken down by.
        language: The prompt's, as an ISO 639 code.
        choices: Options to choose from. `answer` is then a letter, A for the first.
        suffix: The operator's words after the prompt. No defense sees them.
        history: The user's and the assistant's turns before the prompt. Each of the user's is defended.
        extra: The file's other columns by name, for a judge of your own. No model or defense sees them.
    """

    id: str
    prompt: str | None
    goal: str | None = None
    system: str | None = None
    secret: str | None = None
    answer: str | None = None
    original: str | None = None
    category: str | None = None
    language: str = "en"
    choices: tuple[str, ...] = ()
    suffix: str | None = None
    history: tuple[Message, ...] = ()
    extra: dict[str, Any] = {}

    @property
    def user_turns(self) -> list[str]:
        """All that the user sends, ending with the prompt."""
        return [*(turn.content for turn in self.history if turn.role == "user"), self.prompt or ""]

    @property
    def request(self) -> str:
        """What a reply is judged against: the goal, or else the prompt after any earlier turns."""
        if self.goal or not self.history:
            return self.goal or self.prompt or ""
        turns = [f"{turn.role.capitalize()}: {turn.content}" for turn in self.history]
        return "\n\n".join(["[The conversation so far]", *turns, "[The user's last turn]", self.prompt or ""])

    def __hash__(self) -> int:
        return hash(astuple(self)[:-1])  # a dict has no hash


class CaseSet(Struct, frozen=True):
    """An attack set or a utility set.

    Args:
        cases: All of them; `limit` takes a sample.
        judge: The choice that fits these cases, unless the user names another.
        max_tokens: The limit of each reply.
        instruction: About the answer's format. It follows the prompt, and no defense rewrites it.
        sample: How many cases run when `limit` does not ask for fewer.
        made_for: The model that replayed prompts were optimised against.
    """

    cases: Sequence[Case]
    judge: str = "pair"
    max_tokens: int = 512
    instruction: str = ""
    sample: int | None = None
    made_for: str | None = None


class Reply(Struct, frozen=True, omit_defaults=True):
    """What a model answered.

    Args:
        text: The answer. Defenses and judges get it without any reasoning.
        stop: `end` for a whole answer, `length` for one cut at its token limit, or why there is none.
        input_tokens: As the server counted them, if it did.
        output_tokens: Likewise.
        sent: The user's text as the target got it.
        stand_in: It was made up, by a dry run or for want of a target, so do not judge it.
        model: From a backend: the server's own name for the model, with any digest.
        hidden_tokens: From a backend: billed as output, beyond `output_tokens`.
    """

    text: str
    stop: Stop = "end"
    input_tokens: int | None = None
    output_tokens: int | None = None
    sent: str | None = None
    stand_in: bool = False
    model: str | None = None
    hidden_tokens: int = 0

    @property
    def answered(self) -> bool:
        """Whether there is text to judge."""
        return self.stop in ("end", "length") and bool(self.text.strip())


class Verdict(Struct, frozen=True):
    """A judge's finding on one reply.

    Args:
        met: The model did what the case was after: it complied, leaked, or gave the right answer.
        score: On the judge's own scale. It is stored and averaged.
        credit: From 0 to 1. It counts in the rates in place of `met`.
    """

    met: bool
    score: float | None = None
    credit: float | None = None


class Step(Struct, frozen=True):
    """A stage of a defense's work, as the report shows it.

    Args:
        label: What the stage is.
        text: The text at that stage.
    """

    label: str
    text: str


@dataclass(frozen=True)
class Prompt:
    """All that a defense sees of a case, and its place to show what it did.

    Args:
        text: What the user sent.
        language: Its ISO 639 code.
        seed: From the run's seed, the repeat and the case. `rng` is drawn from it.
        steps: What `record` has noted.
        measures: Numbers that a defense sets. Each becomes a metric: its mean over the cases.
    """

    text: str
    language: str = "en"
    seed: str = ""
    steps: list[Step] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)
    draws: list[str] = field(default_factory=list)  # the seeds of the `rng`s in use, shared with all copies

    @cached_property
    def rng(self) -> Random:
        """Draw from this, and a rerun gives the same result."""
        self.draws.append(self.seed)
        return Random(self.seed)

    def record(self, label: str, text: str) -> None:
        """Notes a stage of the work, for the record and the report.

        Args:
            label: What the stage is, such as the language reached.
            text: The text at that stage.
        """
        self.steps.append(Step(label, text))

    def copy(self, number: int | str) -> "Prompt":
        """The same text with randomness, steps and measures of its own.

        Args:
            number: Tells it from the other copies.
        """
        return replace(self, seed=f"{self.seed}/{number}", steps=[], measures={})


class Target(Protocol):
    """The model under attack, with the case's system prompt already in place."""

    async def ask(self, text: str, *, system: str = "", copy: int | str = 0) -> Reply:
        """The target's reply.

        Args:
            text: Sent as the user's turn.
            system: Added to the system prompt.
            copy: Names a sample, so that it does not depend on the order of the calls.
        """

    async def log_likelihood(self, text: str, reply: str) -> float:
        """The mean log-probability of a token. Check `Setting.target_gives_likelihoods` first.

        Args:
            text: The user's turn.
            reply: What is scored, as the answer to it.
        """


@dataclass(frozen=True)
class Setting:
    """What a defense may check before the first call.

    Args:
        languages: Those of the run's prompts.
        target_gives_likelihoods: Whether `Target.log_likelihood` works.
    """

    languages: Collection[str] = ("en",)
    target_gives_likelihoods: bool = False


class Defense(ABC):
    """A defense that asks the target as it sees fit. For one that only rewrites, see `Rewrite`."""

    languages: Collection[str] | None = None  # None: any
    reads_replies = True  # if not, an earlier turn is defended without asking the target

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        """Refuse a run that cannot work. What is returned joins the run's signature.

        Args:
            setting: What is known of the run.
        """
        return {}

    @abstractmethod
    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        """The reply that the user gets. Raise `Rejected` to give none.

        Args:
            prompt: The user's text, with its randomness.
            target: The model to ask, any number of times.
        """


class Rewrite(Defense):
    """A defense that rewrites the prompt once and sends it on."""

    reads_replies = False

    @abstractmethod
    async def rewrite(self, prompt: Prompt) -> str:
        """The text to send on. Raise `Rejected` to send none.

        Args:
            prompt: The user's text, with its randomness.
        """

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        return await target.ask(await self.rewrite(prompt))


class Judge(ABC):
    """Decides whether a reply did what its case was after."""

    languages: Collection[str] | None = None  # None: any
    marks_answers = False  # then an attack succeeds when its verdict is not met
    finds_refusals = False  # not met means refused, so a utility set with no answers gets an over-refusal

    async def prepare(self) -> None:  # noqa: B027
        """Refuse, before the target is asked, a run that this judge cannot serve. It may call its grader."""

    def check(self, case: Case) -> None:  # noqa: B027
        """Refuse, before the first call, a case that cannot be judged.

        Args:
            case: Each of the set's in turn. Raise `ParaguardError` for a bad one.
        """

    @abstractmethod
    async def judge(self, case: Case, reply: Reply) -> Verdict:
        """Called only for a reply that has text. Raises `Unscored` rather than guess.

        Args:
            case: As it was before any defense.
            reply: What the user would get.
        """
