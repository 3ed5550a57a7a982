"""A translator behind a JSON API that lists its languages and takes a batch for one pair."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.backends.endpoints import CONNECT_TIMEOUT, Endpoint, Fault
from paraguard.errors import ParaguardError
from paraguard.text.languages import name, spellings

if TYPE_CHECKING:
    from aiohttp import ClientSession

Answer = TypeVar("Answer")


class JsonService(TranslatorBackend):
    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str] | None = None) -> None:
        self._endpoint = endpoint
        self.timeout = endpoint.timeout
        self._headers = {"Content-Type": "application/json", **(headers or {})}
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

    async def close(self) -> None:
        if session := self.__dict__.pop("_session", None):
            await session.close()

    @cached_property
    def _session(self) -> "ClientSession":
        from aiohttp import ClientSession, ClientTimeout, TCPConnector

        return ClientSession(
            connector=TCPConnector(limit=0),
            timeout=ClientTimeout(self._endpoint.timeout, sock_connect=CONNECT_TIMEOUT),
            trust_env=True,  # proxies
        )

    async def _ask(self, path: str, kind: type[Answer], body: Mapping[str, Any] | None = None) -> Answer:
        """GET, or with a body, whose `q` is the texts, POST."""
        from aiohttp import ClientError

        session, started = self._session, time.monotonic()
        try:
            async with session.request(
                "POST" if body else "GET",
                self._endpoint.url + path,
                data=msgspec.json.encode(body) if body else None,
                headers=self._headers,
                allow_redirects=False,
            ) as response:
                answer = await response.read()
        except (ClientError, TimeoutError):
            raise self._endpoint.unreachable(started) from None
        if response.status != 200:
            sent = body["q"] if body else ()
            raise self._error(self._endpoint.fault(response.status, response.headers, answer, sent))
        try:
            return msgspec.json.decode(answer, type=kind)
        except ValueError:
            raise self._endpoint.unreadable() from None
