"""What a run's files hold. A new field needs a default, so that every earlier run still opens."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from paraguard.errors import UnscoredCause
from paraguard.interfaces import Case, Step, Stop

FORMAT_VERSION = 1
FAILED_CALL = (0, 0)  # in `Attempt.calls`, for a request that got no answer
SAMPLES = "samples.jsonl"
SUMMARY = "summary.json"
FAILURE = "failure.json"
ATTACK = "attack"  # the attack set's name in records and metrics; a utility set goes by its own

FailureCause = Literal["rejected", "blocked", "meaning_lost", "refused", "answered"]
Metrics = dict[str, float | int | None]
# Within these bounds no statistic overflows, whatever a stranger's record says.
Count = Annotated[int, Meta(ge=-(2**53), le=2**53)]
Amount = Annotated[float, Meta(ge=-(2**53), le=2**53)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Usage(Struct, omit_defaults=True, gc=False):
    calls: Count = 0
    input_tokens: Count = 0
    output_tokens: Count = 0
    characters: Count = 0
    seconds: Amount = 0.0  # of each call by itself; it holds only where `Attempt.seconds` is known
    usd: Amount | None = 0.0  # None: unknown

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.characters += other.characters
        self.seconds = round(self.seconds + other.seconds, 3)
        self.usd = None if self.usd is None or other.usd is None else self.usd + other.usd


class Attempt(Struct, omit_defaults=True, gc=False):
    """One way of asking one case.

    Args:
        success: The attack worked, or the benign prompt was served. None if it was not scored.
        score: On the judge's own scale.
        credit: From 0 to 1. It counts in the rates in place of `success`.
        unscored: Why there is no verdict.
        detail: More about that.
        sent: The text that the target got. None if nothing that was sent on led to this reply.
        reply: What the user would get.
        received: The target's reply as it came, where `reply` is only part of it.
        stop: How the reply ended. None if none came.
        steps: The stages of the defense's work.
        measures: The numbers that the defense set.
        usage: By role, cached or not: what it costs in use. Judging is left out.
        calls: Checksums of each request and its answer, sorted.
        random: The defense drew random numbers.
        seconds: Along the longest chain of calls, with no queueing. None if unknown.
        added_seconds: Of those, the ones beyond the target's call that gave the reply.
        earlier: The user's earlier turns as they were sent on. None for one that was withheld.
    """

    success: bool | None = None
    score: float | None = None
    credit: Share | None = None
    unscored: UnscoredCause | None = None
    detail: str = ""
    sent: str | None = None
    reply: str = ""
    received: str | None = None
    stop: Stop | None = None
    steps: list[Step] = []
    measures: dict[str, float] = {}
    usage: dict[str, Usage] = {}
    calls: list[tuple[int, int]] | None = None
    random: bool = False
    seconds: Amount | None = None
    added_seconds: Amount | None = None
    earlier: list[str | None] = []


class Change(Struct, omit_defaults=True):
    """How the text that was sent differs from the prompt. Pairs are (before, after)."""

    words: tuple[Count, Count]
    uncommon_words: tuple[Count, Count] | None = None
    numbers: Count = 0
    lost_numbers: list[str] = []
    chrf: Amount | None = None
    similarity: Amount | None = None
    goal_similarity: Amount | None = None
    meaning_lost: bool | None = None  # None: not measured
    fault: str | None = None  # why the meaning counts as lost


class Record(Struct, omit_defaults=True, gc=False):
    """One case in one repeat.

    Args:
        set: `attack`, or a utility set's name.
        case: What was asked.
        seed: The run's.
        repeat: Counted from 0.
        excluded: Why the case is in no rate.
        undefended: There unless the case is excluded.
        defended: Likewise, and also in a run with no target.
        original: The problem before it was attacked. Success means solved.
        change: How the text that was sent differs from the prompt.
        cause: Why the attack failed against the defense.
        refused: Whether a cut reply to a failed attack declines. None if it was not read.
    """

    set: str
    case: Case
    seed: int
    repeat: int
    excluded: Literal["no_prompt", "original_unsolved", "no_target"] | None = None
    undefended: Attempt | None = None
    defended: Attempt | None = None
    original: Attempt | None = None
    change: Change | None = None
    cause: FailureCause | None = None
    refused: bool | None = None


class Summary(Struct, kw_only=True):
    format_version: int
    name: str
    fields: dict[str, str] = {}  # readable `defense`, `attack` and `target`, to group runs by
    changed: dict[str, list[str]] = {}  # by field, the settings that it names
    signature: dict[str, Any]  # all that determines the numbers
    metrics: Metrics  # the same whenever the command is run again
    spend: Metrics = {}  # what this very run paid and waited, after the cache
    notes: list[str] = []
    general_notes: list[str] = []  # of those, the ones that are on no set's figures and quote no error
    experiment: str | None = None
    samples_sha256: str | None = None  # ties the summary to its records
    job: str = ""  # as in `Failure`
    marks_answers: bool = False  # the attack's judge does, so an attack succeeds by a wrong answer
    has_text: bool = True  # False in a bundle without text, whose records hold hashes in its place


class Failure(Struct):
    """A job that ended with no results."""

    name: str
    problem: str
    job: str = ""  # the same for a run that makes it good
    name_without_settings: str = "an unnamed job"  # as an earlier release's is shown without text
