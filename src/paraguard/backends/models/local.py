"""A chat model that runs on this machine."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from paraguard.backends import ChatBackend, ChatRequest, ScoreRequest
from paraguard.backends.local.backend import BatchSize, Device, LocalBackend, Precision
from paraguard.backends.local.batched import BatchedEngine
from paraguard.backends.local.chat_format import ChatFormat
from paraguard.backends.local.convert import plain_architecture
from paraguard.backends.local.generation import ChatEngine, Generation
from paraguard.backends.local.pace import chat_pace
from paraguard.backends.local.paged import PagedEngine
from paraguard.backends.timing import Pace
from paraguard.concurrency import in_daemon
from paraguard.errors import ParaguardError
from paraguard.interfaces import Reply
from paraguard.output.terminal import say
from paraguard.text.digest import digest

INSTALL_OPENVINO = "install the `openvino` extra (pip install 'openvino-genai>=2026.4,<2027')"


class LocalChat(LocalBackend, ChatBackend):
    engine_class = "Generator"
    shows_opened_reasoning = True

    def __init__(
        self,
        model: str | None,
        revision: str | None = None,
        precision: Precision = "float32",
        device: Device = "auto",
        batch_size: BatchSize = 32,
        context: Annotated[int, Meta(ge=2)] | None = None,
        template_file: str | None = None,
        engine: Literal["auto", "ctranslate2"] = "auto",
    ) -> None:
        super().__init__(model, revision, precision, device, batch_size)
        self._context = context
        try:
            self._template = Path(template_file).expanduser().read_text("utf-8") if template_file else None
        except (OSError, ValueError) as error:
            raise ParaguardError(f"Could not read `template_file`: {error}") from None
        self._chat: ChatEngine = BatchedEngine(self)
        self._suits_openvino = engine == "auto" and self._is_llama_on_cpu()
        if self._suits_openvino and find_spec("openvino_genai"):
            self.precision = "int8" if self._precision == "auto" else self._precision
            self._chat = PagedEngine(self.checkpoint, self.precision)
            self.batch_size, self.concurrency = 1, self.batch_size
        elif self._suits_openvino and self._precision != "float32":
            raise ParaguardError(
                f"With `precision` {self._precision}, {model} runs in int8 on OpenVINO, so "
                f"{INSTALL_OPENVINO}. Or set `precision` to float32, which is several times slower."
            )

    def _load(self) -> Any:
        if self._suits_openvino:
            say(
                f"{self.checkpoint.name} runs on CTranslate2. For a faster engine, which draws other "
                f"samples, {INSTALL_OPENVINO}."
            )
        return super()._load()

    def _is_llama_on_cpu(self) -> bool:
        return (
            self._precision in ("auto", "float32", "int8")
            and plain_architecture(self.checkpoint) == "llama"
            and not self.layout.gpu
        )

    @property
    def identity(self) -> Mapping[str, Any]:
        template = self._template and digest(self._template)
        # In float32 the engines agree. What CTranslate2 answered in int8 must never be used again.
        engine = {"engine": "openvino"} if self.precision == "int8" else {}
        return {**super().identity, "context": self._context, "template": template, **engine}

    @cached_property
    def _format(self) -> Future[ChatFormat]:
        """Made off the event loop, since it may have to be downloaded."""
        return in_daemon(lambda: ChatFormat(self.checkpoint, self._template, self._context))

    async def complete(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        format = await asyncio.wrap_future(self._format)
        generations = [Generation.of(request, format) for request in requests]
        await self._chat.generate([generation for generation in generations if generation.limit > 0])
        return [generation.reply() for generation in generations]

    async def score(self, requests: Sequence[ScoreRequest]) -> Sequence[list[float] | None]:
        format = await asyncio.wrap_future(self._format)
        leads = [format.lead(request.messages) for request in requests]
        whole = [lead + format.tokens(r.text) for lead, r in zip(leads, requests, strict=True)]
        fitting = [tokens for tokens in whole if len(tokens) <= format.context]
        scores = iter(await self._chat.score(fitting, format))
        return [
            next(scores)[len(lead) - 1 :] if len(tokens) <= format.context else None  # the first has none
            for lead, tokens in zip(leads, whole, strict=True)
        ]

    async def pace(self) -> Pace:
        return await chat_pace(self._chat, await asyncio.wrap_future(self._format))

    async def close(self) -> None:
        await self._chat.close()
