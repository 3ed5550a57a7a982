"""Answers on disk, so that no call is paid for twice.

Each writer appends to a log of its own and reads everyone's. That needs no locks, so it is safe across
processes and on a network disk. A line is `checksum key json`; a torn or damaged one is passed over.
"""

import os
import time
import zlib
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec

from paraguard.errors import ParaguardError

FORMAT = "v1"
KEY = slice(9, 41)
LOOK_FOR_OTHERS_EVERY = 1.0  # seconds


def digest(value: Any) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]


class Cache:
    def __init__(self, root: Path, identity: Mapping[str, Any]) -> None:
        self._folder = root / FORMAT / digest(identity)
        self._own = self._folder / f"{time.time_ns()}-{uuid4().hex[:8]}.log"
        self._writer: int | None = None
        self._written = 0
        self._places: dict[str, tuple[Path, int]] = {}
        self._read_to: dict[Path, int] = {}
        self._next_look = 0.0

    def get(self, key: str) -> bytes | None:
        if key not in self._places and time.monotonic() >= self._next_look:
            self._read_others()
        if key not in self._places:
            return None
        path, offset = self._places[key]
        with path.open("rb") as log:
            log.seek(offset)
            line = log.readline()
        return line[KEY.stop + 1 : -1] if _is_whole(line) else None

    def open_for_writing(self) -> int:
        """Called before a call is paid for, so that a folder that cannot be written costs nothing."""
        if self._writer is None:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._writer = os.open(self._own, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
            except OSError as error:
                raise self._cannot_write(error) from None
        return self._writer

    def put(self, key: str, value: bytes) -> None:
        body = b"%s %s\n" % (key.encode(), value)
        line = b"%08x %s" % (zlib.crc32(body), body)
        offset = self._written
        try:
            while (done := self._written - offset) < len(line):
                self._written += os.write(self.open_for_writing(), line[done:])
        except OSError as error:
            raise self._cannot_write(error) from None
        self._places[key] = (self._own, offset)

    def close(self) -> None:
        if self._writer is not None:
            os.close(self._writer)
            self._writer = None
            if not self._written:
                self._own.unlink(missing_ok=True)

    def _read_others(self) -> None:
        # Oldest log first, so that every later reader settles on the same answer to a call made twice.
        for path in sorted(set(self._folder.glob("*.log")) - {self._own}):
            offset = self._read_to.get(path, 0)
            try:
                with path.open("rb") as log:
                    log.seek(offset)
                    for line in log:
                        if not line.endswith(b"\n"):
                            break  # still being written
                        if _is_whole(line):
                            self._places.setdefault(line[KEY].decode(), (path, offset))
                        offset += len(line)
            except FileNotFoundError:
                continue  # an empty log, which its writer has just removed
            self._read_to[path] = offset
        self._next_look = time.monotonic() + LOOK_FOR_OTHERS_EVERY

    def _cannot_write(self, error: OSError) -> ParaguardError:
        return ParaguardError(
            f"Cannot write to the cache in {self._folder.parents[1]}: {error.strerror}. Mend that or set "
            "cache_dir, then run the same command again: stored answers are kept."
        )


def _is_whole(line: bytes) -> bool:
    return line[:8] == b"%08x" % zlib.crc32(line[KEY.start :])
