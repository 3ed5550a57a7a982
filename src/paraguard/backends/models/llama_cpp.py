"""llama.cpp's server. It answers to any name with the one model that it holds."""

from typing import Any

from msgspec import Struct

from paraguard.backends.connection import Connection
from paraguard.backends.endpoints import Fault
from paraguard.backends.models.answers import raise_if_loading
from paraguard.backends.models.openai import ProviderChat
from paraguard.errors import AnswerLost


class _Model(Struct):
    id: str


class _Models(Struct):
    data: list[_Model]


class LlamaServer(ProviderChat):
    def __init__(self, model: str | None = None, **settings: Any) -> None:
        super().__init__(model=model or "any", **settings)
        self._is_named = bool(model)

    @property
    def identity(self) -> dict[str, Any]:
        return {**super().identity, "model": self._model if self._is_named else None}

    async def served_model(self) -> str | None:
        connection = Connection(self._endpoint)
        try:
            listed = await connection.ask("/models", _Models)
        except AnswerLost:
            return None
        finally:
            await connection.close()
        if isinstance(listed, Fault):
            raise_if_loading(listed)
            return None
        return listed.data[0].id if len(listed.data) == 1 else None  # with several, it goes by the name
