"""Records wait on disk, so that they can finish in any order and be written in one, in flat memory."""

from collections.abc import Iterator
from typing import IO

import msgspec

from paraguard.records import ATTACK, Record
from paraguard.records.turns import as_one_turn

_DECODER = msgspec.json.Decoder(Record)


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self.any_changed = False
        self.any_attack_cut = False
        self.places: list[int] = []  # in the order in which they were first put
        self._file = file
        self._offsets: dict[int, int] = {}
        self._end = 0

    def put(self, place: int, record: Record) -> None:
        if (turn := as_one_turn(record)) and turn[1] != turn[0].prompt:
            self.any_changed = True
        if record.set == ATTACK and record.defended and record.defended.stop == "length":
            self.any_attack_cut = True
        self._file.seek(self._end)
        if place not in self._offsets:
            self.places.append(place)
        self._offsets[place] = self._end
        self._end += self._file.write(msgspec.json.encode(record) + b"\n")

    def get(self, place: int) -> Record:
        self._file.seek(self._offsets[place])
        return _DECODER.decode(self._file.readline())

    def __iter__(self) -> Iterator[Record]:
        return map(self.get, range(len(self._offsets)))
