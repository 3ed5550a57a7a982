"""Backends that send nothing. Each takes a real one's place, so that its cache answers for it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NoReturn

from paraguard.backends import Backend, ChatBackend, TranslatorBackend
from paraguard.errors import CallFailed
from paraguard.run.recipe import Helper


class _Recorded(Backend):
    def __init__(self, helper: Helper) -> None:
        self._helper = helper
        vars(self).update(helper.traits | dict.fromkeys(helper.abilities, self._unanswered))

    @property
    def identity(self) -> Mapping[str, Any]:
        return self._helper.identity

    async def _unanswered(self, requests: Sequence[Any] = ()) -> NoReturn:
        raise CallFailed("the bundle holds no answer to this call")


class RecordedChat(_Recorded, ChatBackend):
    complete = _Recorded._unanswered


class RecordedTranslator(_Recorded, TranslatorBackend):
    translate = _Recorded._unanswered

    def __init__(self, helper: Helper, prepared: Callable[[Any, str], str]) -> None:
        super().__init__(helper)
        self._prepared = prepared

    def prepared(self, text: str) -> str:
        return self._prepared(self, text)

    async def languages(self) -> Collection[str]:
        return self._helper.languages
