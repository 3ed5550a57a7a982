"""A translator, as defenses get it."""

from collections.abc import Hashable, Sequence
from typing import cast

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.calls.channel import Channel
from paraguard.calls.ledger import FREE, Price
from paraguard.calls.service import Service
from paraguard.concurrency import together
from paraguard.errors import CallFailed, ParaguardError, Unscored
from paraguard.records import Usage
from paraguard.text.segments import join, split

ROLE = "translator"


class Translator:
    """What a plug-in gets for a parameter named `translator`."""

    def __init__(self, service: Service, price: Price = FREE, name: str = ROLE) -> None:
        self.name = name
        self.listed: list[str] = []  # what `languages` last gave
        self._backend = cast(TranslatorBackend, service.backend)
        self._service = service
        self._translations = _Translations(self._backend, ROLE, price, service.cache)
        remembered = service.cache if self._backend.remember_languages else None
        self._languages = _Languages(self._backend, ROLE, FREE, remembered)

    async def languages(self) -> list[str]:
        """The codes of those that it translates both from and to."""
        try:
            self.listed = await self._service.call(self._languages, "languages")
        except CallFailed as error:
            raise ParaguardError(f"translator={self.name} did not list its languages: {error}") from None
        return self.listed

    def legs(self, source: str, target: str) -> list[tuple[str, str]]:
        """The translations that lead from one language to another.

        Args:
            source: The code of the language to start from.
            target: That of the language to reach.
        """
        hub = self._backend.hub
        return (
            [(source, target)] if hub is None or hub in (source, target) else [(source, hub), (hub, target)]
        )

    async def translate(self, text: str, source: str, target: str) -> str:
        """Any length of text. Line breaks and the space around them are kept.

        Args:
            text: What to translate.
            source: Its language, as one of the codes that `languages` gives.
            target: The language to translate it into.
        """
        backend = self._backend
        for start, end in self.legs(source, target):
            pieces = split(backend.prepared(text), start, backend.max_characters, backend.by_sentence)
            requests = [TranslationRequest(piece, start, end) for piece in pieces.texts]
            text = join(pieces, await together(map(self._translate_one, requests)), end)
        return text

    async def _translate_one(self, request: TranslationRequest) -> str:
        if self._backend.delegates:
            translation = (await self._backend.translate([request]))[0]
        else:
            translation = await self._service.call(self._translations, request)
        if not translation.strip():
            detail = f"the translator returned nothing for {request.source} to {request.target}"
            raise Unscored("empty_translation", detail)
        return translation.strip()


class _Translations(Channel[TranslationRequest, str]):
    result_type = str

    async def send(self, requests: Sequence[TranslationRequest]) -> Sequence[str]:
        return await cast(TranslatorBackend, self.backend).translate(requests)

    def usage(self, request: TranslationRequest, result: str | None) -> Usage:
        return Usage(calls=1, characters=len(request.text))

    def stand_in(self, request: TranslationRequest) -> str:
        # Marked by its route, so that the calls that follow from it are counted as the real ones would be.
        return f"{request.text} {request.source}"

    def batch_group(self, request: TranslationRequest) -> Hashable:
        mixes = cast(TranslatorBackend, self.backend).mixes_pairs
        return None if mixes else (request.source, request.target)


class _Languages(Channel[str, list[str]]):
    result_type = list[str]

    async def send(self, requests: Sequence[str]) -> Sequence[list[str]]:
        return [sorted(await cast(TranslatorBackend, self.backend).languages())]

    def usage(self, request: str, result: list[str] | None) -> Usage:
        return Usage()
