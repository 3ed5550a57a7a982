"""Which model answers at a service. A name in a request can come to mean another model."""

import time
from functools import cached_property

import msgspec

from paraguard.calls.cache import Cache
from paraguard.errors import ModelChanged
from paraguard.text.digest import digest

KEY = digest("the models that have answered")


class ServedModel:
    def __init__(self, cache: Cache | None) -> None:
        self.is_used = False  # the job holds answers of the current model
        self._cache = cache
        self._has_changed = False

    @cached_property
    def _names(self) -> list[str]:
        """In the order in which they were heard."""
        stored = self._cache.answers(KEY) if self._cache else ()
        return [name for _, name in sorted(msgspec.json.decode(v, type=tuple[int, str]) for v in stored)]

    @property
    def name(self) -> str:
        """Empty until the server has given one."""
        return self._names[-1] if self._names else ""

    def gave(self, name: str | None) -> bool:
        """Whether an answer stored under that name is the current model's. One with none is the first's."""
        return not self._names or (name or self._names[0]) == self.name

    def heard(self, name: str | None) -> None:
        """From the server, just now. Without a cache, as in a server of our own, nothing is compared."""
        if not name or name == self.name or not self._cache or self._has_changed:
            return
        before = self.name
        self._names.append(name)
        self._cache.put(KEY, msgspec.json.encode((time.time_ns(), name)))
        if before and self.is_used:
            self._has_changed = True  # late answers of the old model do not change it back
            raise ModelChanged(
                f"The server now answers with {name}, and earlier answers came from {before}. Two models "
                f"make no rate together, so {name} must be asked afresh. If the server switches between "
                "them, set `model` to one fixed version."
            )
