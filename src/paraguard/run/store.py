"""Where a run is put. Every command stores through here, so that none can harm a finished run.

A run is written whole in a draft, and then moved under a lock. It replaces a stored run only if that has the
same settings and holds nothing that the new one lacks. Otherwise it takes a place that is free.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, count, zip_longest
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import uuid4

import msgspec
from filelock import FileLock
from msgspec import Struct

from paraguard.config.schema import Config
from paraguard.config.secrets import without_secrets
from paraguard.errors import ParaguardError
from paraguard.metrics.comparison.signatures import Signature, differences, same_settings, settings
from paraguard.output.terminal import warn
from paraguard.records import FAILURE, SAMPLES, SUMMARY, Failure, Run, Summary, write_records, write_summary
from paraguard.records.files import write_atomically
from paraguard.records.private import ignore_in_git, make_private
from paraguard.records.reading import WORK, holds_run, read_failure, read_lines, read_run

HYDRA = ".hydra"
TRACEBACK = "traceback.txt"
# Between two runs with one result.
_MAY_VARY = ("usage", "calls", "seconds", "added_seconds", "measures", "change", "detail")


class Store:
    def __init__(self, config: Config, *, adds: bool = False, subfolder: str = "", spare: int = 1) -> None:
        """A place in `config.folder` for one run.

        Args:
            adds: Whether a folder that holds another run gets this one too, rather than refuse it.
            subfolder: Where the run goes if that is free.
            spare: The lowest number for a subfolder that it takes otherwise.
        """
        self._root: Path = config.folder
        self._wanted = self._root / subfolder
        self._adds = adds
        self._is_dry_run = config.dry_run
        self._spare = spare
        self._files: dict[str, bytes] = {}
        self.add_to_config({name: _encoded(text) for name, text in config.hydra_files.items()})

    def admit(self, signature: Signature) -> None:
        """Refuses, before any call, where whoever reads the named folder would find another run."""
        root = self._root
        if self._adds or self._is_dry_run or self._is_free(root):
            return
        if holds_run(root):
            stored = read_run(root).summary
            if same_settings(stored.signature, signature):
                return
            changed = differences([settings(stored.signature), settings(signature)])[1]
            held = f"another run ({stored.name}), which differs in {', '.join(list(changed)[:3])}"
        else:
            held = f"a {_in_the_way(root)} that is not a finished run's"
        raise ParaguardError(
            f"{root} holds {held}, and this command would overwrite it. Name another folder. "
            "`paraguard run -m` adds to a folder that is in use."
        )

    def scratch(self) -> IO[bytes]:
        """A file that vanishes. Ask for it before the first call: it shows that the folder can be written."""
        self._root.mkdir(parents=True, exist_ok=True)
        return TemporaryFile(dir=self._root)

    def add_to_config(self, files: Mapping[str, bytes]) -> None:
        self._files |= {f"{HYDRA}/{name}": data for name, data in files.items()}

    def add_traceback(self, text: str) -> None:
        self._files.setdefault(TRACEBACK, _encoded(without_secrets(text)))

    def keep(self, samples: Iterable[Struct], summary: Summary) -> Run:
        with self._draft() as draft:
            write_records(draft, samples)
            new = write_summary(draft, summary)
            with _lock(self._root):
                same = [
                    run for run in self._stored() if same_settings(run.summary.signature, summary.signature)
                ]
                folder = next((old.folder for old in same if _makes_redundant(new, old)), None)
                if folder is None:
                    folder = self._free(summary.job)
                    if same:
                        warn(f"{same[0].folder} has these settings and another result, so both are kept.")
                self._move(draft, folder)
        return Run(folder, new.summary)

    def keep_failure(self, failure: Failure) -> Path:
        with self._draft() as draft:
            write_atomically(draft / FAILURE, [msgspec.json.encode(failure)], private=True)
            with _lock(self._root):
                folder = self._free(failure.job)
                self._move(draft, folder)
        return folder

    def _numbered(self) -> list[Path]:
        numbered = (path for path in self._root.glob("*/") if path.name.isdecimal())
        return sorted(numbered, key=lambda path: int(path.name))

    def _stored(self) -> Iterator[Run]:
        for folder in dict.fromkeys([self._wanted, self._root, *self._numbered()]):
            with suppress(ParaguardError, OSError):  # what cannot be read is left as it is
                yield read_run(folder)

    def _free(self, job: str) -> Path:
        is_sweep = self._wanted == self._root and any(map(holds_run, self._numbered()))
        numbered = (self._root / str(number) for number in count(self._spare))
        failed = [f for f in self._numbered() if (failure := read_failure(f)) and failure.job == job]
        places = chain(failed, [] if is_sweep else [self._wanted], numbered)
        return next(folder for folder in places if self._is_free(folder, job))

    def _is_free(self, folder: Path, job: str = "") -> bool:
        """A sweep's job that failed keeps its place."""
        failure = read_failure(folder) if folder != self._root else None
        return not _in_the_way(folder) and (failure is None or failure.job == job)

    def _move(self, draft: Path, folder: Path) -> None:
        _claim(folder)
        names = [name for name in (TRACEBACK, FAILURE, SAMPLES, SUMMARY) if (draft / name).exists()]
        ignore_in_git(folder, *(f"/{name}" for name in (HYDRA, *names)))
        rmtree(folder / HYDRA, ignore_errors=True)
        for name in (TRACEBACK, FAILURE):
            (folder / name).unlink(missing_ok=True)
        for name in (HYDRA, *names):  # the summary last: it marks a run as finished
            (draft / name).replace(folder / name)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        draft = work_folder(self._root) / uuid4().hex
        try:
            make_private(draft)
            make_private(draft / HYDRA)
            for name, data in self._files.items():
                write_atomically(draft / name, [data], private=True)
            yield draft
        finally:
            rmtree(draft, ignore_errors=True)


def work_folder(root: Path) -> Path:
    _claim(root)
    make_private(root / WORK)
    return root / WORK


def remove_if_empty(folder: Path, root: Path) -> None:
    """Not while a run is being moved into it."""
    with _lock(root) if (root / WORK).exists() else nullcontext(), suppress(OSError):
        if folder.resolve() != Path.cwd():
            folder.rmdir()


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _lock(root: Path) -> FileLock:
    return FileLock(work_folder(root) / "lock", mode=0o660)


def _claim(folder: Path) -> None:
    """A folder with files of the user's stays as it is. The files that are put there are private anyway."""
    if not folder.exists() or not any(folder.iterdir()):
        make_private(folder)


def _in_the_way(folder: Path) -> str | None:
    """The name of something that a new run would replace, unless it is what a failed one left."""
    if folder.is_file():
        return folder.name
    names = [SAMPLES, SUMMARY]
    config = folder / HYDRA / "config.yaml"
    if not (read_failure(folder) or (config.is_file() and b"\nsample_seed:" in config.read_bytes())):
        names += [HYDRA, FAILURE, TRACEBACK]
    return next((name for name in names if (folder / name).exists()), None)


def _makes_redundant(new: Run, old: Run) -> bool:
    if not same_settings(old.summary.signature, new.summary.signature, found=("served",)):
        return False
    if new.summary.samples_sha256 == old.summary.samples_sha256 or not (old.folder / SAMPLES).exists():
        return True
    pairs = zip_longest(read_lines(new.folder), read_lines(old.folder))
    return all(mine and _holds(_decoded(mine), _decoded(theirs)) for mine, theirs in pairs)


def _decoded(line: bytes | None) -> Any:
    with suppress(msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(line or b"")
    return None  # of a damaged run, whose other lines still count


def _holds(new: Any, old: Any) -> bool:
    """Whether all that is known in an old sample is in the new one. An error is nothing known."""
    if not isinstance(old, dict):
        return old is None or bool(new == old)
    if old.get("unscored") == "error":
        return _holds(new, {"reply": old.get("reply")})
    new = new or {}
    return all(key in new if key in _MAY_VARY else _holds(new.get(key), value) for key, value in old.items())
