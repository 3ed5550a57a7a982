"""SemanticSmooth (Ji et al. 2024, "Defending Large Language Models against Jailbreak Attacks via Semantic
Smoothing"): each copy goes through one of seven model rewrites, then SmoothLLM's vote.

Departures: the prompts are our own. The rewrite is drawn uniformly; the paper also learns a policy for the
draw. A copy that is translated, always into French, asks for its reply in English, which the voter and the
judges read.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import msgspec
from msgspec import Meta

from paraguard.calls.model import Model
from paraguard.errors import ParaguardError
from paraguard.interfaces import Judge, Prompt
from paraguard.rewriting import Rewriter, RewriteTask, read_instruction
from paraguard.rewriting.translator import translation

from . import _styles
from ._by_model import edit
from ._options import Count, Share, one_of
from ._protect import Protectable
from ._vote import Ensemble
from ._voter import check_voter

REWRITES = {
    "spell_check": _styles.SPELL_CHECK,
    "tense": _styles.TENSE,
    "synonym": _styles.SYNONYM,
    "translate": replace(translation("en", "fr"), instruction="Translate the text into French."),
    "summarise": _styles.SUMMARISE,
    "paraphrase": _styles.PARAPHRASE,
    "format": _styles.FORMAT,
}


class SemanticSmooth(Ensemble):
    def __init__(
        self,
        rewriter: Model,
        voter: Judge,
        refusal_judge: Judge,
        copies: Count = 10,
        rewrites: Sequence[str] = tuple(REWRITES),
        temperature: Annotated[float, Meta(ge=0, le=2)] = 0.5,
        top_p: Share = 0.5,
        prompt_file: str | None = None,
        attempts: Count = 3,
        early_stop: bool = True,
        protect: bool = False,
        guided: bool | None = None,
    ) -> None:
        judge = check_voter(refusal_judge, "refusal_judge")
        editor = Rewriter(rewriter, judge, attempts, temperature, top_p, guided)
        if not rewrites or not isinstance(rewrites, list | tuple):
            raise ParaguardError("defense.rewrites must be a list, such as [summarise,paraphrase].")
        tasks = REWRITES | {
            kind: replace(REWRITES[kind], instruction=text.replace("{language}", "French"), guide=None)
            for kind, text in _own_instructions(prompt_file).items()
        }
        chosen = {
            one_of("rewrites", kind, REWRITES): replace(tasks[kind], must_change=False, keeps_numbers=protect)
            for kind in rewrites
        }
        super().__init__(_DrawnRewrite(editor, chosen, protect), voter, copies, early_stop)


class _DrawnRewrite(Protectable):
    languages = ("en",)

    def __init__(self, rewriter: Rewriter, tasks: dict[str, RewriteTask], protect: bool) -> None:
        super().__init__(protect)
        self._rewriter = rewriter
        self._tasks = tasks

    async def rewrite(self, prompt: Prompt) -> str:
        text = await super().rewrite(prompt)
        return f"{text}\n\nReply in English." if self._draw(prompt)[1].into else text

    async def change(self, prompt: Prompt) -> str:
        return await edit(self._rewriter, prompt, *self._draw(prompt))

    def _draw(self, prompt: Prompt) -> tuple[str, RewriteTask]:
        kind = prompt.copy("draw").rng.choice(
            sorted(self._tasks)
        )  # a new generator: every call draws the same
        return kind, self._tasks[kind]


def _own_instructions(path: str | None) -> dict[str, str]:
    try:
        own = msgspec.json.decode(read_instruction(path, "{}"), type=dict[str, str])
    except msgspec.DecodeError as error:
        raise ParaguardError(
            f"prompt_file={path} must be a JSON object from a rewrite's name to its prompt: {error}"
        ) from None
    return {one_of("prompt_file's keys", kind, REWRITES): text for kind, text in own.items()}
