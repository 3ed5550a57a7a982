"""Finding and opening runs. No other module reads a run's files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

import msgspec

from paraguard.errors import ParaguardError
from paraguard.records.archive import content, files_below, is_stored, opened
from paraguard.records.earlier import upgrade
from paraguard.records.formats import (
    FAILURE,
    FORMAT_VERSION,
    SAMPLES,
    SUMMARY,
    Failure,
    Metrics,
    Record,
    Summary,
)
from paraguard.records.frames import Records, data_frame, metrics_table

WORK = ".paraguard"  # in a folder of runs: what commands have not finished, and sweeps' own files
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class _Choice(msgspec.Struct):
    name: str
    code: str | None = None
    served: str | None = None


class _Set(_Choice, kw_only=True):
    cases: str
    judge: _Choice | None = None


class _Signature(msgspec.Struct):
    """What every reader relies on, in a run that may be a stranger's."""

    defense: _Choice
    target: _Choice | None
    sets: Annotated[dict[str, _Set], msgspec.Meta(min_length=1)]
    seed: int
    repeats: Annotated[int, msgspec.Meta(ge=1, le=10**6)]

    def __post_init__(self) -> None:
        if self.target and self.target.name != "none" and not all(one.judge for one in self.sets.values()):
            raise ValueError("a set has no judge")


@dataclass(frozen=True, repr=False)
class Run:
    """A finished run.

    Args:
        folder: Where it is stored. For a run in a bundle, the path leads through the zip file.
        summary: Its name, its signature, its metrics and its notes.
    """

    folder: Path
    summary: Summary

    @property
    def metrics(self) -> Metrics:
        """Every figure by its key, such as `attack/asr`."""
        return self.summary.metrics

    @property
    def has_cases(self) -> bool:
        """False for the check of a judge, whose samples are not records."""
        return "sets" in self.summary.signature

    def records(self) -> Records:
        """One for each case and repeat. Raises `ParaguardError` if they are not those of the summary."""
        self.check()
        return Records(lambda: map(self._of_a_known_set, read_records(self.folder)))

    def to_pandas(self) -> Any:
        """One line: the defense, attack, target and seed, then every metric."""
        return data_frame([self.summary.fields | {"seed": self.summary.signature.get("seed")} | self.metrics])

    def __repr__(self) -> str:
        return f"<Run {self.summary.name} in {self.folder}>"

    def _repr_html_(self) -> str:
        return metrics_table(self.metrics)

    def check(self) -> None:
        """Raises `ParaguardError` if the records are not those that the summary was made from."""
        if not is_stored(self.folder / SAMPLES):
            raise _damaged(self.folder, f"it has no {SAMPLES}")
        if self.summary.samples_sha256 is None:
            self._check_counts()
        elif checksum(read_lines(self.folder)) != self.summary.samples_sha256:
            for _ in read_records(self.folder) if self.has_cases else ():
                pass  # a line that cannot be read is the better thing to name
            raise _damaged(self.folder, f"{SAMPLES} is not the file that {SUMMARY} was made from")

    def _of_a_known_set(self, record: Record) -> Record:
        if record.set not in self.summary.signature["sets"]:
            raise _damaged(self.folder, f"{SAMPLES} holds a set that {SUMMARY} does not name")
        return record

    def _check_counts(self) -> None:
        """For a summary with no checksum."""
        found: Counter[str] = Counter()
        left_out = set()
        for record in read_records(self.folder) if self.has_cases else ():
            if record.excluded in ("no_prompt", "original_unsolved"):
                left_out.add((f"{record.set}/n_{record.excluded}", record.case.id))
            else:
                found[f"{record.set}/n_records"] += 1
        found.update(key for key, _ in left_out)
        for key, count in self.metrics.items():
            if key.endswith(("/n_records", "/n_no_prompt", "/n_original_unsolved")) and found[key] != count:
                raise _damaged(self.folder, f"{key} is {count} in {SUMMARY}, but {found[key]} in {SAMPLES}")


def checksum(lines: Iterable[bytes]) -> str:
    """Without the ends of lines, which a copy to another system may change."""
    total = sha256()
    for line in lines:
        total.update(line.rstrip())
    return total.hexdigest()


def read_lines(folder: Path) -> Iterator[bytes]:
    with opened(folder / SAMPLES) as lines:
        yield from filter(bytes.strip, lines)


def read_records(folder: Path) -> Iterator[Record]:
    decoder = msgspec.json.Decoder(Record)
    for number, line in enumerate(read_lines(folder), 1):
        try:
            yield decoder.decode(line)
        except _UNREADABLE as error:
            raise _damaged(folder, f"{SAMPLES}, line {number} cannot be read ({error})") from None


def read_run(folder: Path) -> Run:
    if not holds_run(folder):
        raise ParaguardError(f"{folder} holds no finished run: it has no {SUMMARY} of paraguard's.")
    try:
        stored = msgspec.json.decode(content(folder / SUMMARY), type=dict[str, Any])
        if stored.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
            raise ParaguardError(
                f"{folder / SUMMARY} has format {stored['format_version']}, and this paraguard reads format "
                f"{FORMAT_VERSION}. Upgrade paraguard."
            )
        run = Run(folder, msgspec.convert(stored, Summary))
        if run.has_cases:
            msgspec.convert(run.summary.signature, _Signature)
            if "changed" not in stored:
                upgrade(run.summary)
        return run
    except _UNREADABLE as error:
        raise _damaged(folder, f"{SUMMARY} cannot be read ({error})") from None


def holds_run(folder: Path) -> bool:
    """Whole or damaged. Other tools write a summary.json too."""
    if not is_stored(folder / SUMMARY):
        return False
    summary = content(folder / SUMMARY)
    if b'"format_version"' in summary and b'"signature"' in summary:
        return True
    try:
        return next(read_records(folder), None) is not None
    except (ParaguardError, OSError):
        return False


def find_runs(folders: Iterable[str | Path]) -> list[Run]:
    """Every finished run, each once. Nothing in a bundle is unpacked or run.

    Args:
        folders: Runs, folders with runs below them, or files made by `paraguard bundle`.
    """
    found: dict[Path, Path] = {}
    for folder in (Path(given).expanduser() for given in folders):
        if not (own := list(filter(holds_run, _folders_with(SUMMARY, folder)))):
            raise ParaguardError(f"No finished run in or below {folder}.")
        found |= {path.resolve(): path for path in own}
    return [read_run(folder) for folder in found.values()]


def with_replies(folders: Iterable[str | Path]) -> list[Run]:
    if runs := [run for run in find_runs(folders) if run.summary.has_text]:
        return runs
    raise ParaguardError("This needs the replies, and a bundle made with --no-text holds none.")


def failed_jobs(folders: Iterable[Path], runs: Iterable[Run]) -> list[Failure]:
    """The jobs in or below the folders that ended with no results, less those that the runs make good."""
    failures = (read_failure(place) for folder in folders for place in _folders_with(FAILURE, folder))
    done = {key for run in runs for key in (run.summary.job, run.summary.name)}  # 0.1 stored only the name
    return [failure for failure in failures if failure and (failure.job or failure.name) not in done]


def read_failure(folder: Path) -> Failure | None:
    try:
        return msgspec.json.decode(content(folder / FAILURE), type=Failure)
    except (OSError, *_UNREADABLE):
        return None


def _folders_with(name: str, folder: Path) -> list[Path]:
    found = (path.parent for path in files_below(folder, name) if WORK not in path.relative_to(folder).parts)
    return sorted(found, key=lambda path: (len(str(path)), path))


def _damaged(folder: Path, cause: str) -> ParaguardError:
    return ParaguardError(
        f"The run in {folder} is damaged: {cause}. Restore it from a copy, or remove it and run its command "
        "again."
    )
