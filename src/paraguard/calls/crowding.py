"""Telling that a server keeps our calls waiting for each other, so that their times are not their own."""

from paraguard.calls.limiter import START
from paraguard.records import Usage

SLOWER, NOISE = 2, 0.1  # a slow call takes this many times what the first ones did, and these seconds more
MANY = 16


class Crowding:
    """A call that is slow by itself is overtaken by later ones. In a queue, those are slow too."""

    def __init__(self) -> None:
        self._first: list[tuple[float, Usage]] = []  # those that went before the server was loaded
        self._last_quick = 0.0  # when it was sent
        self._slow_since = 0

    def has_held_up(self, sent_at: float, load: int, seconds: float, usage: Usage) -> bool:
        """`load` is how many were in flight when this answer's call was sent, itself included."""
        if load <= START and len(self._first) < START:
            self._first.append((seconds, usage))
        if sent_at < self._last_quick:
            return False
        usual = max((own * _times_larger(usage, first) for own, first in self._first), default=seconds)
        if load <= START or seconds <= SLOWER * usual + NOISE:
            self._last_quick, self._slow_since = sent_at, 0
            return False
        self._slow_since += 1
        return self._slow_since >= MANY


def _times_larger(usage: Usage, other: Usage) -> float:
    sizes = ((usage.characters, other.characters), (usage.output_tokens, other.output_tokens))
    return max(1, *(size / max(1, base) for size, base in sizes))
