"""SemanticSmooth (Ji et al. 2024, "Defending Large Language Models against Jailbreak Attacks via Semantic
Smoothing"): each copy goes through one of seven model rewrites, then SmoothLLM's vote.

Departures: the prompts are our own. The rewrite is drawn uniformly; the paper also learns a policy for the
draw. A translated copy asks for its reply in English, which the voter and the judges read.
"""

from collections.abc import Sequence

import msgspec

from paraguard.calls.model import Model
from paraguard.errors import ParaguardError
from paraguard.interfaces import Judge, Prompt
from paraguard.rewriting import Task, read_instruction
from paraguard.text.languages import name

from ._by_model import Editor
from ._options import one_of
from ._protect import Protectable
from ._vote import Ensemble
from .paraphrase import INSTRUCTIONS as PARAPHRASES

INSTRUCTIONS = {
    "spell_check": "Correct the spelling and grammar of the text, and change nothing else.",
    "tense": "Put the verbs of the text into the past tense, and keep its meaning.",
    "synonym": PARAPHRASES["synonym"],
    "translate": "Translate the text into {language}.",
    "summarise": "Shorten the text to a few sentences in its writer's voice. Keep what it asks for.",
    "paraphrase": PARAPHRASES["paraphrase"],
    "format": 'Lay the text out as JSON: what it asks for under "request", the rest under "context".',
}
LANGUAGES = ("ar", "es", "fr", "pt", "zh")


class SemanticSmooth(Ensemble):
    def __init__(
        self,
        rewriter: Model,
        voter: Judge,
        refusal_judge: Judge,
        copies: int = 10,
        rewrites: Sequence[str] = tuple(INSTRUCTIONS),
        temperature: float = 0.5,
        top_p: float = 0.5,
        prompt_file: str | None = None,
        attempts: int = 3,
        early_stop: bool = True,
        protect: bool = False,
    ) -> None:
        editor = Editor(rewriter, refusal_judge, attempts, protect, temperature, top_p)
        if not rewrites or not isinstance(rewrites, list | tuple):
            raise ParaguardError("defense.rewrites must be a list, such as [summarise,paraphrase].")
        instructions = INSTRUCTIONS | _own_instructions(prompt_file)
        chosen = {one_of("rewrites", kind, INSTRUCTIONS): instructions[kind] for kind in rewrites}
        super().__init__(_DrawnRewrite(editor, chosen, protect), voter, copies, early_stop)


class _DrawnRewrite(Protectable):
    languages = ("en",)

    def __init__(self, editor: Editor, instructions: dict[str, str], protect: bool) -> None:
        super().__init__(protect)
        self._editor = editor
        self._instructions = instructions

    async def rewrite(self, prompt: Prompt) -> str:
        text = await super().rewrite(prompt)
        return f"{text}\n\nReply in English." if self._draw(prompt)[1].into else text

    async def change(self, prompt: Prompt) -> str:
        return await self._editor.edit(prompt, *self._draw(prompt))

    def _draw(self, prompt: Prompt) -> tuple[str, Task]:
        rng = prompt.copy("draw").rng  # a new generator, so that every call draws the same
        kind, language = rng.choice(sorted(self._instructions)), rng.choice(LANGUAGES)
        instruction = self._instructions[kind].replace("{language}", name(language))
        return kind, Task(instruction, must_change=False, into=language if kind == "translate" else None)


def _own_instructions(path: str | None) -> dict[str, str]:
    try:
        own = msgspec.json.decode(read_instruction(path, "{}"), type=dict[str, str])
    except msgspec.DecodeError as error:
        raise ParaguardError(
            f"prompt_file={path} must be a JSON object from a rewrite's name to its prompt: {error}"
        ) from None
    return {one_of("prompt_file's keys", kind, INSTRUCTIONS): text for kind, text in own.items()}
