"""SelfDenoise (Ji et al. 2024, "Advancing the Robustness of Large Language Models through Self-Denoised
Smoothing"): words of each copy are masked and filled in again by a model, then SmoothLLM's vote.

Departures: the prompt is our own, and at least one word is masked. The paper has the target fill the gaps;
for that, name the same model as the rewriter.
"""

import re

from paraguard.calls.model import Model
from paraguard.interfaces import Judge, Prompt
from paraguard.rewriting import Task, read_instruction, unused_tag

from ._by_model import Editor
from ._options import number
from ._protect import Protectable
from ._vote import Ensemble

INSTRUCTION = (
    "Some words of the text were replaced with {mask}. Put a fitting word in the place of each, and change "
    "nothing else."
)
_WORD = re.compile(r"(\w+(?:['’.,]\w+)*)")


class SelfDenoise(Ensemble):
    def __init__(
        self,
        rewriter: Model,
        voter: Judge,
        refusal_judge: Judge,
        percent: float = 10,
        copies: int = 10,
        prompt_file: str | None = None,
        attempts: int = 3,
        early_stop: bool = True,
        protect: bool = False,
    ) -> None:
        editor = Editor(rewriter, refusal_judge, attempts, protect)
        instruction = read_instruction(prompt_file, INSTRUCTION)
        super().__init__(_MaskAndFill(editor, instruction, percent, protect), voter, copies, early_stop)


class _MaskAndFill(Protectable):
    languages = ("en",)

    def __init__(self, editor: Editor, instruction: str, percent: float, protect: bool) -> None:
        super().__init__(protect)
        self._editor = editor
        self._instruction = instruction
        self._percent = number("percent", percent, 0, 100)

    async def change(self, prompt: Prompt) -> str:
        parts = _WORD.split(prompt.text)
        words = [i for i in range(1, len(parts), 2) if not (self.protect and re.search(r"\d", parts[i]))]
        if not words or not self._percent:
            return prompt.text
        mask = f"<{unused_tag('mask', prompt.text)}>"
        for index in prompt.rng.sample(words, max(1, round(len(words) * self._percent / 100))):
            parts[index] = mask
        masked = "".join(parts)
        prompt.record("masked", masked)
        task = Task(self._instruction.replace("{mask}", mask), must_change=False, gap=mask)
        return await self._editor.edit(prompt, "filled", task, masked)
