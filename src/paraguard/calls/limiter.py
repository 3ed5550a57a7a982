"""How many requests a service gets at once, found from its answers."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from paraguard.errors import RateLimited

START = 16
CEILING = 256


class Limiter:
    def __init__(self, ceiling: int | None) -> None:
        self._ceiling = ceiling or CEILING
        self._limit = float(min(START, self._ceiling))
        self._pushed_back = False
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
            yield
        except RateLimited:
            self._pushed_back = True
            self._limit = max(1, min(self._limit, self._in_flight - 1))
            raise
        else:
            self._limit = min(self._ceiling, self._limit + (1 / self._limit if self._pushed_back else 1))
        finally:
            if not turn.cancelled():
                self._in_flight -= 1
                self._admit()

    def _admit(self) -> None:
        while self._waiting and self._in_flight < int(self._limit):
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._in_flight += 1
                turn.set_result(None)
