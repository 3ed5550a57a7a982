"""What the defenses that rewrite with a chat model share."""

from dataclasses import replace

from paraguard.calls.model import Model
from paraguard.interfaces import Judge, Prompt
from paraguard.rewriting import Rewriter, Task

from ._options import number, whole
from ._voter import check_voter


class Editor:
    """A rewriter that shows its work on the prompt."""

    def __init__(
        self,
        rewriter: Model,
        refusal_judge: Judge,
        attempts: int,
        protect: bool = False,
        temperature: float | None = None,
        top_p: float | None = None,
    ) -> None:
        self._protect = protect
        self._rewriter = Rewriter(
            rewriter,
            check_voter(refusal_judge, "refusal_judge"),
            whole("attempts", attempts),
            temperature=None if temperature is None else number("temperature", temperature, 0, 2),
            top_p=None if top_p is None else number("top_p", top_p, 0, 1),
        )

    async def edit(self, prompt: Prompt, label: str, task: Task, text: str | None = None) -> str:
        """Of the prompt's own text, unless another is given."""
        prompt.measures["faulty_rewrites"] = 0

        def note(fault: str) -> None:
            prompt.measures["faulty_rewrites"] += 1
            prompt.record("faulty rewrite", fault)

        text = prompt.text if text is None else text
        task = replace(task, keeps_numbers=self._protect)
        result = await self._rewriter.rewrite(text, task, copy=prompt.seed, on_fault=note)
        prompt.record(label, result)
        return result
