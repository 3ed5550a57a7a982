"""Records wait on disk, so that they can finish in any order and be written in one, in flat memory."""

from collections.abc import Iterator
from typing import IO

import msgspec

from paraguard.records import Record


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self.any_changed = False
        self._file = file
        self._offsets: dict[int, int] = {}
        self._end = 0

    def put(self, place: int, record: Record) -> None:
        if record.defended and record.defended.sent not in (None, record.case.prompt):
            self.any_changed = True
        if self._file.tell() != self._end:
            self._file.seek(self._end)
        self._offsets[place] = self._end
        self._end += self._file.write(msgspec.json.encode(record) + b"\n")

    def __iter__(self) -> Iterator[Record]:
        decoder = msgspec.json.Decoder(Record)
        for place in range(len(self._offsets)):
            self._file.seek(self._offsets[place])
            yield decoder.decode(self._file.readline())
