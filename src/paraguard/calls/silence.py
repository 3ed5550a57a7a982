"""Telling that a server hangs. It would otherwise hold each call for all its time-outs."""

import asyncio
from collections.abc import Callable

TICK = 1.0  # seconds
PROBES = (0.5, 0.6, 0.7, 0.8)  # how far into a silence one more call goes, in case only the others hang


class SilenceWatch:
    def __init__(
        self,
        patience: Callable[[], float | None],
        on_long_silence: Callable[[], None],
        on_hang: Callable[[float], None],
    ) -> None:
        """`patience` gives the seconds of silence that mean a hang, or None while it means nothing.

        The watch is stopped while nothing is in flight.
        """
        self._patience = patience
        self._on_long_silence = on_long_silence
        self._on_hang = on_hang
        self._seconds = 0.0  # counted in ticks, so that time in which this process stood still is left out
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(TICK, self._tick)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def heard(self) -> None:
        self._seconds = 0

    def _tick(self) -> None:
        self._timer = None
        self.start()
        if (patience := self._patience()) is None:
            self._seconds = 0
            return
        self._seconds += TICK
        if self._seconds >= patience:
            self._on_hang(self._seconds)
        elif any(0 <= self._seconds - share * patience < TICK for share in PROBES):
            self._on_long_silence()
