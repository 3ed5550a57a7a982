"""Google Translate's public web page, through deep-translator. It is not the paper's API."""

import asyncio
import re
import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.backends.endpoints import Endpoint
from paraguard.concurrency import in_daemon
from paraguard.errors import ParaguardError, RateLimited, Transient
from paraguard.text.languages import name, spellings

TRIES_TO_START = 6
_ERROR_PAGE = re.compile(r"Error \d{3} \([^)]*\)!!1|systems have detected unusual traffic from your")


class GoogleWeb(TranslatorBackend):
    max_characters = 1500  # the text travels in the address, where a character takes up to 9 of 16,000 bytes
    concurrency = 4  # the page is meant for people

    def __init__(self, base_url: str = "https://translate.google.com/m", timeout: float = 8) -> None:
        self._endpoint = Endpoint.checked(base_url, timeout)
        self.timeout = timeout
        self._failures_to_start: int | None = 0  # None once it has translated

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"backend": "google_web", "base_url": self._endpoint.url}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        from deep_translator.constants import GOOGLE_LANGUAGES_TO_CODES

        return spellings(GOOGLE_LANGUAGES_TO_CODES.values())

    async def languages(self) -> Collection[str]:
        return self._spellings

    async def translate(self, requests: Sequence[TranslationRequest]) -> Sequence[str]:
        try:
            translations = [await self._translate(request) for request in requests]
        except Transient as error:
            if self._failures_to_start is not None:
                self._failures_to_start += 1
                if self._failures_to_start >= TRIES_TO_START:
                    raise ParaguardError(
                        f"google_web translates nothing: {error}. Google seems to have closed this page to "
                        "programs. Choose translator=google, libretranslate or madlad."
                    ) from None
            raise
        self._failures_to_start = None
        return translations

    async def _translate(self, request: TranslationRequest) -> str:
        if missing := {request.source, request.target}.difference(self._spellings):
            raise ParaguardError(
                f"google_web does not translate {name(min(missing))}. Choose another translator."
            )
        answer = in_daemon(lambda: self._scrape(request))  # the library has no time-out
        started = time.monotonic()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(answer), self._endpoint.timeout)
        except TimeoutError:
            raise self._endpoint.unreachable(started) from None

    def _scrape(self, request: TranslationRequest) -> str:
        from deep_translator import GoogleTranslator
        from deep_translator.exceptions import BaseError, RequestError, TooManyRequests

        # One for each call: a shared one mixes up the threads' texts.
        scraper = GoogleTranslator(self._spellings[request.source], self._spellings[request.target])
        scraper._base_url = self._endpoint.url
        host, started = self._endpoint.host, time.monotonic()
        try:
            text: str | None = scraper.translate(request.text)
        except TooManyRequests:
            raise RateLimited(f"{host} answered HTTP 429") from None
        except (RequestError, BaseError):  # their messages, like those of OSError, hold the text
            text = None
        except OSError:
            raise self._endpoint.unreachable(started) from None
        if not text or (_ERROR_PAGE.search(text) and not _ERROR_PAGE.search(request.text)):
            raise Transient(f"{host} gave a page with no translation")
        return text
