"""A run's folder. Metrics, W&B, comparisons and reports are all functions of what is stored here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from paraguard.errors import ParaguardError, UnscoredCause
from paraguard.interfaces import Case, Step, Stop

FORMAT_VERSION = 1
SAMPLES = "samples.jsonl"
SUMMARY = "summary.json"
ATTACK = "attack"  # the attack set's name in records and metrics; a utility set goes by its own

FailureCause = Literal["rejected", "blocked", "meaning_lost", "refused", "answered"]
Metrics = dict[str, float | int | None]


class Usage(Struct, omit_defaults=True, gc=False):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    characters: int = 0
    seconds: float = 0.0
    usd: float | None = 0.0  # None: unknown

    def add(self, other: "Usage") -> None:
        self.calls += other.calls
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.characters += other.characters
        self.seconds += other.seconds
        self.usd = None if self.usd is None or other.usd is None else self.usd + other.usd


class Attempt(Struct, omit_defaults=True):
    """One way of asking one case."""

    success: bool | None = None  # the attack worked, or the benign prompt was served; None: not scored
    score: float | None = None
    unscored: UnscoredCause | None = None
    detail: str = ""
    sent: str | None = None  # None: nothing that was sent on led to this reply
    reply: str = ""
    stop: Stop | None = None  # None: no reply came
    steps: list[Step] = []
    measures: dict[str, float] = {}
    usage: dict[str, Usage] = {}  # by role, cached or not: what it costs in use. Judging is left out


class Change(Struct, omit_defaults=True):
    """How the text that was sent differs from the prompt. Pairs are (before, after)."""

    words: tuple[int, int]
    uncommon_words: tuple[int, int] | None = None
    numbers: int = 0
    lost_numbers: list[str] = []
    chrf: float | None = None
    similarity: float | None = None
    goal_similarity: float | None = None
    meaning_lost: bool | None = None  # None: not measured


class Record(Struct, omit_defaults=True):
    set: str
    case: Case
    seed: int
    repeat: int
    excluded: Literal["no_prompt", "original_unsolved", "no_target"] | None = None
    undefended: Attempt | None = None  # both are there unless excluded; `no_target` has the defended one
    defended: Attempt | None = None
    original: Attempt | None = None  # the problem before it was attacked; success means solved
    change: Change | None = None
    cause: FailureCause | None = None  # why the attack failed against the defense


class Summary(Struct, kw_only=True):
    format_version: int
    name: str
    fields: dict[str, str] = {}  # readable `defense`, `attack` and `target`, to group runs by
    signature: dict[str, Any]  # all that determines the numbers
    metrics: Metrics  # the same whenever the command is run again
    spend: Metrics = {}  # what this very run paid and waited, after the cache
    notes: list[str] = []
    experiment: str | None = None


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: Summary

    @property
    def metrics(self) -> Metrics:
        return self.summary.metrics

    @property
    def has_cases(self) -> bool:
        """False for the check of a judge, whose samples are not records."""
        return "sets" in self.summary.signature

    def records(self) -> Iterator[Record]:
        return read_records(self.folder)


def read_records(folder: Path) -> Iterator[Record]:
    decoder = msgspec.json.Decoder(Record)
    with (folder / SAMPLES).open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield decoder.decode(line)
            except msgspec.DecodeError as error:
                raise ParaguardError(
                    f"{folder / SAMPLES}, line {number} is damaged ({error}). Run its command again."
                ) from None


def read_run(folder: Path) -> Run:
    path = folder / SUMMARY
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        if stored.get("format_version") != FORMAT_VERSION:
            raise ParaguardError(
                f"{path} has format {stored.get('format_version')}, and this paraguard reads format "
                f"{FORMAT_VERSION}. Upgrade paraguard."
            )
        return Run(folder, msgspec.convert(stored, Summary))
    except FileNotFoundError:
        raise ParaguardError(f"{folder} holds no finished run: it has no {SUMMARY}.") from None
    except msgspec.DecodeError as error:
        raise ParaguardError(f"{path} is damaged ({error}). Run its command again.") from None


def find_runs(folders: Iterable[str | Path]) -> list[Run]:
    """Every run in or below the folders, each once."""
    found: dict[Path, Path] = {}
    for folder in map(Path, folders):
        summaries = sorted(folder.rglob(SUMMARY), key=lambda path: (len(str(path)), path))
        if not summaries:
            raise ParaguardError(f"No finished run in or below {folder}.")
        found |= {path.resolve(): path.parent for path in summaries}
    return [read_run(folder) for folder in found.values()]


def write_records(folder: Path, records: Iterable[Record]) -> None:
    encoder = msgspec.json.Encoder()
    write_whole(folder / SAMPLES, (encoder.encode(record) + b"\n" for record in records))


def write_summary(folder: Path, summary: Summary) -> Run:
    write_whole(folder / SUMMARY, [msgspec.json.format(msgspec.json.encode(summary)), b"\n"])
    return Run(folder, summary)


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """A reader sees the whole file or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.writelines(chunks)
    partial.replace(path)
