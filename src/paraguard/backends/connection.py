"""JSON over HTTP, for the services that are not asked through the `openai` package."""

import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from paraguard.backends.endpoints import CONNECT_TIMEOUT, Endpoint, Fault

if TYPE_CHECKING:
    from aiohttp import ClientSession

Answer = TypeVar("Answer")


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    async def ask(
        self, path: str, kind: type[Answer], body: Mapping[str, Any] | None = None, sent: Iterable[str] = ()
    ) -> Answer | Fault:
        """GET, or with a body, POST. `sent` is the users' text in the body."""
        from aiohttp import ClientError

        session, started = self._session, time.monotonic()
        try:
            async with session.request(
                "POST" if body else "GET",
                self._endpoint.url + path,
                data=msgspec.json.encode(body) if body else None,
                headers={"Content-Type": "application/json", **self._endpoint.key_headers},
                allow_redirects=False,
            ) as response:
                answer = await response.read()
        except (ClientError, TimeoutError):
            raise self._endpoint.unreachable(started) from None
        if response.status != 200:
            return self._endpoint.fault(response.status, response.headers, answer, sent)
        try:
            return msgspec.json.decode(answer, type=kind)
        except ValueError:
            raise self._endpoint.unreadable() from None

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
