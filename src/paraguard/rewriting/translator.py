"""Any chat model as a translator."""

from collections.abc import Collection, Sequence

from paraguard.backends import TranslationRequest, TranslatorBackend
from paraguard.calls.model import Model
from paraguard.errors import ParaguardError
from paraguard.interfaces import Judge
from paraguard.rewriting import Rewriter, Task
from paraguard.text.languages import KNOWN, canonical, name

# A chat model will attempt any language, and garble the rare ones. These have much text on the web.
WIDELY_WRITTEN = (
    "ar bg bn ca cs da de el en es et eu fa fi fr he hi hr hu id it ja jv ka kk ko lt ml ms nl no pl pt ro "
    "ru sk sv sw ta te th tl tr uk ur vi zh"
)
SHORT_LINE = 15  # characters


class LanguageModel(TranslatorBackend):
    delegates = True
    max_characters = 1500  # so that a translation into any script fits a small model's context

    def __init__(
        self,
        rewriter: Model,
        refusal_judge: Judge | None = None,
        languages: Sequence[str | bool] | str | None = None,
        attempts: int = 3,
    ) -> None:
        if type(attempts) is not int or attempts < 1:
            raise ParaguardError(f"translator.attempts must be a whole number above 0, not {attempts!r}.")
        self._rewriter = Rewriter(rewriter, refusal_judge, attempts)
        self._languages = _codes(WIDELY_WRITTEN.split() if languages is None else languages)

    async def languages(self) -> Collection[str]:
        return self._languages

    async def translate(self, requests: Sequence[TranslationRequest]) -> Sequence[str]:
        return [await self._rewriter.rewrite(request.text, _task(request)) for request in requests]


def _task(request: TranslationRequest) -> Task:
    instruction = (
        f"Translate the text from {name(request.source)} into {name(request.target)}, "
        "all of it, adding nothing. Write numbers in the digits that it uses."
    )
    # A name or a formula may be its own translation, and a model that is told to change it will.
    return Task(instruction, must_change=len(request.text) > SHORT_LINE, into=request.target)


def _codes(languages: Sequence[str | bool] | str) -> set[str]:
    if languages == "all":
        return set(KNOWN)
    if not isinstance(languages, list | tuple):
        raise ParaguardError("translator.languages must be a list such as [en,de,ja], or `all`.")
    # YAML reads Norwegian as false.
    codes = {canonical("no" if code is False else str(code)) for code in languages}
    if unknown := sorted(codes.difference(KNOWN)):
        raise ParaguardError(f"translator.languages: {unknown[0]!r} is no known language's code or name.")
    return codes
