"""Having a chat model rewrite a text that may itself be an instruction.

await Rewriter(model).rewrite(text, Task("Translate the text into German.", into="de"))
"""

from paraguard.rewriting.refusals import declines
from paraguard.rewriting.rewriter import SLOT, Rewriter, Task, read_instruction, unused_tag

__all__ = ["SLOT", "Rewriter", "Task", "declines", "read_instruction", "unused_tag"]
