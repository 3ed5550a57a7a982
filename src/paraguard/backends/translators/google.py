"""Google Cloud Translation v2, the RTT paper's translator."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from msgspec import Struct

from paraguard.backends.endpoints import Endpoint, Fault
from paraguard.backends.translators.json_service import JsonService

PATH = "/language/translate/v2"

Data = TypeVar("Data")


class _Answer(Struct, Generic[Data]):
    data: Data


class _Language(Struct):
    language: str


class _Languages(Struct):
    languages: list[_Language]


class _Translation(Struct, rename="camel"):
    translated_text: str


class _Translations(Struct):
    translations: list[_Translation]


class Google(JsonService):
    batch_size = 128
    batch_characters = 16_000  # a request may hold 100 KB, and in JSON a character takes up to 6 bytes
    remember_languages = True

    def __init__(
        self,
        base_url: str = "https://translation.googleapis.com",
        api_key_env: str | None = "GOOGLE_API_KEY",
        timeout: float = 30,
    ) -> None:
        url = str(base_url).rstrip("/").removesuffix(PATH)
        super().__init__(Endpoint.checked(url, timeout, api_key_env, "X-goog-api-key"))

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"backend": "google", "base_url": self._endpoint.url}

    async def _codes(self) -> Iterable[str]:
        answer = await self._ask(f"{PATH}/languages", _Answer[_Languages])
        return [entry.language for entry in answer.data.languages]

    async def _translate(self, texts: list[str], source: str, target: str) -> list[str]:
        body = {"q": texts, "source": source, "target": target, "format": "text"}
        answer = await self._ask(PATH, _Answer[_Translations], body)
        return [entry.translated_text for entry in answer.data.translations]

    def _error(self, fault: Fault) -> Exception:
        if fault.status in (403, 429):
            if re.search("daily limit|per day", fault.message, re.IGNORECASE):
                return fault.fatal(
                    "Raise the project's daily quota, or resume tomorrow with the same command."
                )
            if re.search("rate limit|per minute", fault.message, re.IGNORECASE):
                return fault.rate_limited()
        if fault.status == 403 and fault.says("billing|has not been used|is disabled"):
            return fault.fatal("Enable billing and the Cloud Translation API for the key's project.")
        if fault.status == 400 and fault.says("API key"):
            return fault.bad_key()
        return fault.by_status()
