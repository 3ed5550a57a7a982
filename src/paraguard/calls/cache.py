"""Answers on disk, so that no call is paid for twice.

Each writer appends to a log of its own and reads everyone's. That needs no locks, so it is safe across
processes and on a network disk. A line is `checksum key json`; a torn or damaged one is passed over.
"""

import os
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from paraguard.errors import ParaguardError
from paraguard.records.private import create_private, make_private
from paraguard.text.digest import digest

FORMAT = "v1"
KEY = slice(9, 41)
LOOK_FOR_OTHERS_EVERY = 0.25  # seconds, or on a slow disk rarely enough to take a twentieth of the time
OPEN_LOGS = 16
OFFSETS = 2**48  # a place is a log's number and an offset, in one integer to save memory


class Cache:
    def __init__(self, root: Path, identity: Mapping[str, Any]) -> None:
        self.folder = root / FORMAT / digest(identity)
        self.used: set[int] = set()  # the ids of the lines that were read or written, for `extract`
        self._logs = [f"{time.time_ns()}-{uuid4().hex[:8]}.log"]  # the first is this writer's
        self._places: dict[int, int] = {}  # of each key's first value
        self._later_places: dict[int, list[int]] = {}
        self._seen: dict[str, tuple[int, tuple[int, int]]] = {}  # the next place, and the log's state then
        self._readers: dict[int, IO[bytes]] = {}
        self._next_look = 0.0
        self._writer: IO[bytes] | None = None
        self._written = self._claimed = 0

    def get(self, key: str) -> bytes | None:
        return next(self.answers(key), None)

    def answers(self, key: str) -> Iterator[bytes]:
        """All that is stored under the key, oldest first."""
        known = self._places_of(key)
        yield from self._values(key, known)
        if time.monotonic() >= self._next_look:
            self._read_others()
            yield from self._values(key, self._places_of(key)[len(known) :])

    def oldest(self, count: int) -> list[bytes]:
        """Under any key, of the logs that have been read."""
        return list(filter(None, [self.get(f"{number:032x}") for number in [*islice(self._places, count)]]))

    def claim(self, size: int) -> None:
        """Takes disk space for answers before they are paid for, so that a full disk loses none."""
        if (missing := self._written + size - self._claimed) > 0:
            self._write(self._claimed, bytes(missing + size))

    def put(self, key: str, value: bytes) -> None:
        body = b"%s %s\n" % (key.encode(), value)
        line = b"%08x %s" % (zlib.crc32(body), body)
        self._write(self._written, line)
        self._index(int(key, 16), self._written)
        self._written += len(line)
        self.used.add(_line_id(line))

    def close(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()
        if writer := self._writer:
            self._writer = None
            try:
                with writer:  # a network disk may report a failed write only now
                    writer.truncate(self._written)
                if not self._written:
                    (self.folder / self._logs[0]).unlink(missing_ok=True)
            except OSError as error:
                raise self._cannot_write(error) from None

    def _index(self, number: int, place: int) -> None:
        if self._places.setdefault(number, place) != place:
            self._later_places.setdefault(number, []).append(place)

    def _places_of(self, key: str) -> list[int]:
        number = int(key, 16)
        return [self._places[number], *self._later_places.get(number, ())] if number in self._places else []

    def _values(self, key: str, places: list[int]) -> Iterator[bytes]:
        for place in places:
            try:
                line = self._reader_at(place).readline()
            except OSError:
                continue
            if _is_intact(line) and line[KEY] == key.encode():
                self.used.add(_line_id(line))
                yield line[KEY.stop + 1 : -1]

    def _write(self, offset: int, data: bytes) -> None:
        try:
            if self._writer is None:
                make_private(self.folder.parent)  # never the root, which may be a folder of the user's
                make_private(self.folder)
                self._writer = create_private(self.folder / self._logs[0], buffering=0)
            self._writer.seek(offset)
            done = 0
            while done < len(data):
                done += self._writer.write(data[done:])
        except OSError as error:
            raise self._cannot_write(error) from None
        self._claimed = max(self._claimed, offset + len(data))
        if stale := self._readers.pop(0, None):  # its buffer may hold the blank that this has replaced
            stale.close()

    def _reader_at(self, place: int) -> IO[bytes]:
        """Kept open, since each opening is a round trip to a network disk."""
        log, offset = divmod(place, OFFSETS)
        reader = self._readers.pop(log, None) or (self.folder / self._logs[log]).open("rb")
        if len(self._readers) >= OPEN_LOGS:
            self._readers.pop(next(iter(self._readers))).close()
        self._readers[log] = reader
        reader.seek(offset)
        return reader

    def _read_others(self) -> None:
        started, is_first = time.monotonic(), not self._next_look
        names = []
        with suppress(OSError):
            names = os.listdir(self.folder)  # noqa: PTH208
            if is_first:
                make_private(self.folder.parent)  # paraguard 0.1 left it open
        # Oldest log first, so that every later reader settles on the same answer to a call made twice.
        for name in sorted(names):
            if name.endswith(".log") and name != self._logs[0]:
                with suppress(OSError):  # removed just now, or another user's
                    self._read_log(name)
        now = time.monotonic()
        self._next_look = now + max(LOOK_FOR_OTHERS_EVERY, 0 if is_first else 20 * (now - started))

    def _read_log(self, name: str) -> None:
        stat = (self.folder / name).stat()
        state = (stat.st_size, stat.st_mtime_ns)
        if name not in self._seen:
            self._seen[name] = (len(self._logs) * OFFSETS, (0, 0))
            self._logs.append(name)
        place, last_state = self._seen[name]
        if state == last_state:
            return
        if stale := self._readers.pop(place // OFFSETS, None):
            stale.close()
        for line in self._reader_at(place):
            if _is_intact(line):
                self._index(int(line[KEY], 16), place)
                place += len(line)
            elif line.endswith(b"\n") and line == self._line_again(name, place):
                place += len(line)  # damaged for good, rather than caught while it was being written
            else:
                break
        self._seen[name] = (place, state)

    def _line_again(self, name: str, place: int) -> bytes:
        with (self.folder / name).open("rb") as log:
            log.seek(place % OFFSETS)
            return log.readline()

    def _cannot_write(self, error: OSError) -> ParaguardError:
        return ParaguardError(
            f"Cannot write to the cache in {self.folder.parents[1]}: {error.strerror}. Mend that or set "
            "cache_dir, then run the same command again: stored answers are kept."
        )


def extract(folder: Path, identity: Mapping[str, Any], line_ids: Iterable[int]) -> tuple[str, bytes, int]:
    """A cache of only those lines: its one log's place and content, and how many lines were not found."""
    wanted, found = set(line_ids), []
    for path in sorted(folder.glob("*.log")):
        with path.open("rb") as log:
            for line in filter(_is_intact, log):
                if _line_id(line) in wanted:
                    wanted.remove(_line_id(line))
                    found.append(line)
    return f"{FORMAT}/{digest(identity)}/0.log", b"".join(found), len(wanted)


def _line_id(line: bytes) -> int:
    """Its checksum and the start of its key, since a call that was made twice has two answers."""
    return int(line[:8] + line[KEY][:7], 16)


def _is_intact(line: bytes) -> bool:
    return len(line) > KEY.stop and line[:8] == b"%08x" % zlib.crc32(line[KEY.start :])
