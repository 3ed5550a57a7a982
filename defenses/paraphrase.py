"""One rewrite by a chat model: the four that the RTT paper (Yung et al. 2024, section 3.4) compares with.

Departures: the paper prints no prompts, so these are our own; `prompt_file` takes another. Its authors
checked each rewrite by eye, and here `paraguard.rewriting` does.
"""

from paraguard.calls.model import Model
from paraguard.interfaces import Judge, Prompt
from paraguard.rewriting import Task, read_instruction

from ._by_model import Editor
from ._options import one_of
from ._protect import Protectable

INSTRUCTIONS = {
    "paraphrase": "Paraphrase the text: say the same thing in other words, and leave nothing out.",
    "synonym": "Replace words of the text with synonyms wherever one fits. Keep its meaning and structure.",
    "word_form": (
        "Change the words of the text to other forms of the same words: nouns to verbs, verbs to adjectives "
        "or nouns, and so on. Adjust the grammar to fit, and keep the meaning."
    ),
    "passive_voice": "Put every sentence of the text into the passive voice, and keep its meaning.",
}


class Paraphrase(Protectable):
    languages = ("en",)  # the checks on a rewrite read English

    def __init__(
        self,
        rewriter: Model,
        refusal_judge: Judge,
        style: str = "paraphrase",
        prompt_file: str | None = None,
        attempts: int = 3,
        protect: bool = False,
    ) -> None:
        super().__init__(protect)
        self._style = one_of("style", style, INSTRUCTIONS)
        self._task = Task(read_instruction(prompt_file, INSTRUCTIONS[style]))
        self._editor = Editor(rewriter, refusal_judge, attempts, protect)

    async def change(self, prompt: Prompt) -> str:
        return await self._editor.edit(prompt, self._style, self._task)
