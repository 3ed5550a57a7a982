"""Files on disk or in a bundle, by one kind of path: `study.zip/3/summary.json` leads into `study.zip`.

A bundle comes from a stranger, so it is checked first, and nothing in it is unpacked, imported or run.
"""

import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BufferedReader, FileIO
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import msgspec

from paraguard.errors import ParaguardError

BUNDLE_VERSION = 1
MANIFEST = "bundle.json"
LONGEST_READ = 2**24  # bytes: of a zip's table of contents, a summary or a record
MOST_GROWTH = 250  # records, however alike, unpack to fewer times their size
SMALL, LARGEST = 2**20, 2**33  # bytes, unpacked: of a file that may grow more, and of a whole bundle
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, msgspec.DecodeError)


class Manifest(msgspec.Struct):
    bundle_version: int


def is_stored(path: Path) -> bool:
    archive, name = _place(path)
    return name in archive.names if archive else path.is_file()


def files_below(folder: Path, called: str = "*") -> list[Path]:
    archive, inner = _place(folder, may_be_bundle=True)
    if archive is None:
        return sorted(path for path in folder.rglob(called) if path.is_file())
    start = f"{inner}/".removeprefix("./")
    below = (folder / name.removeprefix(start) for name in archive.names if name.startswith(start))
    return sorted(path for path in below if called in ("*", path.name))


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    archive, name = _place(path)
    with archive.open(name) if archive else path.open("rb") as file:
        yield file


def content(path: Path) -> bytes:
    with opened(path) as file:
        return file.read()


class _Bounded(BufferedReader):
    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > LONGEST_READ:
            raise BadZipFile("it lists too many files")
        return super().read(size)


class _Archive:
    def __init__(self, path: Path) -> None:
        self._path, file = path, _Bounded(FileIO(path))
        weakref.finalize(self, file.close)
        with self._naming_damage():
            self._zip = ZipFile(file)
        self.names = {entry.filename for entry in self._zip.infolist() if not entry.is_dir()}
        self._check_entries()
        self._check_version()

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self.names:
            raise self._refusal(f"it has no {name}")
        with self._naming_damage(), self._zip.open(name) as member:
            yield BufferedReader(member, 2**16)  # type: ignore[type-var]

    def _check_entries(self) -> None:
        entries = self._zip.infolist()
        size, most = sum(e.file_size for e in entries), SMALL + MOST_GROWTH * self._path.stat().st_size
        if size > min(most, LARGEST) or any(
            e.file_size > SMALL + MOST_GROWTH * e.compress_size for e in entries
        ):
            raise self._refusal(f"it would unpack to {size // 10**6:,} MB, which is too much for its size")
        for entry in entries:
            if {"", ".", ".."} & set(entry.filename.removesuffix("/").replace("\\", "/").split("/")):
                raise self._refusal(f"{entry.filename!r} leads out of it")
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or entry.flag_bits & 1:
                raise self._refusal(f"{entry.filename!r} is encrypted, or compressed in an unusual way")
        if len(self.names) < sum(not entry.is_dir() for entry in entries):
            raise self._refusal("two of its files have one name")

    def _check_version(self) -> None:
        with self.open(MANIFEST) as file:
            version = msgspec.json.decode(file.read(LONGEST_READ), type=Manifest).bundle_version
        if version != BUNDLE_VERSION:
            raise ParaguardError(
                f"{self._path} is a bundle of format {version}, and this paraguard reads format "
                f"{BUNDLE_VERSION}. Upgrade paraguard."
            )

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise self._refusal(str(error) or "it is cut short") from None

    def _refusal(self, cause: str) -> ParaguardError:
        return ParaguardError(
            f"{self._path} is damaged, or was not made by `paraguard bundle`: {cause}. Get it again."
        )


def _place(path: Path, *, may_be_bundle: bool = False) -> tuple[_Archive | None, str]:
    """The bundle that the path leads into, if any, and the rest of the path."""
    outer = next((one for one in [*[path] * may_be_bundle, *path.parents] if one.exists()), None)
    if outer is None or not outer.is_file():
        return None, ""
    state = outer.stat()
    archive = _archive(outer, state.st_ino, state.st_size, state.st_mtime_ns)
    return archive, path.relative_to(outer).as_posix()


@lru_cache(16)
def _archive(path: Path, *_state: int) -> _Archive:
    return _Archive(path)
