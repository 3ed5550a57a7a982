"""The time that a prompt would take if no call had to wait its turn."""

import math
from asyncio import Task, current_task
from typing import Any

UNKNOWN = math.inf  # stays so through every sum and maximum


class Clock:
    """Each task has a time of its own, which only its calls move on. So the cache changes nothing."""

    def __init__(self) -> None:
        self._times: dict[Task[Any] | None, float] = {}

    @property
    def now(self) -> float:
        return self._times.get(current_task(), 0)

    def advance(self, start: float, seconds: float) -> None:
        self._times[current_task()] = max(self.now, start + seconds)

    def branch(self, task: Task[Any], parent: Task[Any] | None) -> None:
        """A task starts at its parent's time, and the parent goes on from the latest of those that end."""

        def join(_: object) -> None:
            self._times[parent] = max(self._times.get(parent, 0), self._times.pop(task))

        self._times[task] = self._times.get(parent, 0)
        task.add_done_callback(join)
