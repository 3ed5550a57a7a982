"""A LibreTranslate server."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct

from paraguard.backends.endpoints import Endpoint, Fault
from paraguard.backends.timing import took
from paraguard.backends.translators.json_service import JsonService


class _Language(Struct):
    code: str
    targets: list[str] | None = None  # an old server lists none, and offers every pair


class _Translations(Struct, rename="camel"):
    translated_text: list[str]


class LibreTranslate(JsonService):
    batch_size = 16  # it translates a batch's texts one after another, within one time-out
    batch_characters = max_characters = 2000
    hub = "en"  # as its models do themselves; this way each leg is cached, and a server's pairs all work

    def __init__(
        self, base_url: str = "http://127.0.0.1:5000", api_key_env: str | None = None, timeout: float = 120
    ) -> None:
        super().__init__(Endpoint.checked(base_url, timeout, api_key_env, key_header=None))

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"backend": "libretranslate", "base_url": self._endpoint.url}

    async def _codes(self) -> Iterable[str]:
        listed = await self._ask("/languages", list[_Language])
        codes = [language.code for language in listed]
        targets = {each.code: codes if each.targets is None else each.targets for each in listed}
        from_english = targets.get("en", ())
        return [code for code in codes if code == "en" or (code in from_english and "en" in targets[code])]

    async def _translate(self, texts: list[str], source: str, target: str) -> list[str]:
        key = {"api_key": self._endpoint.key} if self._endpoint.key else {}
        body = {"q": texts, "source": source, "target": target, "format": "text", **key}
        started = time.monotonic()
        answer = await self._ask("/translate", _Translations, body)
        each = (time.monotonic() - started) / sum(map(len, texts))
        took(*(each * len(text) for text in texts))
        return answer.translated_text

    def _error(self, fault: Fault) -> Exception:
        if fault.status == 403 and fault.says("too many"):
            return fault.fatal(
                "It has banned this address for a time. Resume later, with a low `concurrency`."
            )
        if fault.status == 400 and fault.says("API key"):
            return fault.bad_key()
        return fault.by_status()
