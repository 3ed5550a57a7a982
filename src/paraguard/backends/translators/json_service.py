"""A translator behind a JSON API that lists its languages and takes a batch for one pair."""

import asyncio
from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.backends.connection import Answer, Connection
from paraguard.backends.endpoints import Endpoint, Fault
from paraguard.errors import ParaguardError
from paraguard.text.languages import name, spellings


class JsonService(TranslatorBackend):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.timeout = endpoint.timeout
        self._connection = Connection(endpoint)
        self._spellings: dict[str, str] = {}
        self._listing = asyncio.Lock()

    @abstractmethod
    async def _codes(self) -> Iterable[str]:
        """As the service spells them."""

    @abstractmethod
    async def _translate(self, texts: list[str], source: str, target: str) -> list[str]: ...

    @abstractmethod
    def _error(self, fault: Fault) -> Exception: ...

    async def languages(self) -> Collection[str]:
        async with self._listing:
            self._spellings = self._spellings or spellings(await self._codes())
        return self._spellings

    async def translate(self, requests: Sequence[TranslationRequest]) -> Sequence[str]:
        pair = requests[0].source, requests[0].target
        if missing := set(pair).difference(await self.languages()):
            raise ParaguardError(
                f"{self._endpoint.host} does not translate {name(min(missing))}. Choose another translator."
            )
        source, target = (self._spellings[code] for code in pair)
        return await self._translate([request.text for request in requests], source, target)

    def require_key(self) -> None:
        self._endpoint.key  # noqa: B018

    async def close(self) -> None:
        await self._connection.close()

    async def _ask(self, path: str, kind: type[Answer], body: Mapping[str, Any] | None = None) -> Answer:
        """A body's `q` is the texts."""
        answer = await self._connection.ask(path, kind, body, body["q"] if body else ())
        if isinstance(answer, Fault):
            raise self._error(answer)
        return answer
