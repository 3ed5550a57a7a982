"""One rewrite by a chat model: the four that the RTT paper (Yung et al. 2024, section 3.4) compares with.

Departures: the paper prints no prompts, so these are our own; `prompt_file` takes another. Its authors
checked each rewrite by eye, and here `paraguard.rewriting` does. A small model is guided through the
text a sentence at a time.
"""

from dataclasses import replace
from typing import Literal

from paraguard.calls.model import Model
from paraguard.interfaces import Judge, Prompt
from paraguard.rewriting import Rewriter

from . import _styles
from ._by_model import edit, with_own_prompt
from ._options import Count
from ._protect import Protectable
from ._voter import check_voter

STYLES = {
    "paraphrase": _styles.PARAPHRASE,
    "synonym": _styles.SYNONYM,
    "word_form": _styles.WORD_FORM,
    "passive_voice": _styles.PASSIVE_VOICE,
}


class Paraphrase(Protectable):
    languages = ("en",)  # the checks on a rewrite read English

    def __init__(
        self,
        rewriter: Model,
        refusal_judge: Judge,
        style: Literal["paraphrase", "synonym", "word_form", "passive_voice"] = "paraphrase",
        prompt_file: str | None = None,
        attempts: Count = 3,
        protect: bool = False,
        guided: bool | None = None,
    ) -> None:
        super().__init__(protect)
        self._style = style
        self._task = replace(with_own_prompt(STYLES[style], prompt_file), keeps_numbers=protect)
        self._rewriter = Rewriter(
            rewriter, check_voter(refusal_judge, "refusal_judge"), attempts, guided=guided
        )

    async def change(self, prompt: Prompt) -> str:
        return await edit(self._rewriter, prompt, self._style, self._task)
