"""Having a chat model rewrite a text that may itself be an instruction.

await Rewriter(model).rewrite(text, Task("Translate the text into German.", into="de"))
"""

from paraguard.rewriting.rewriter import Rewriter, Task, read_instruction

__all__ = ["Rewriter", "Task", "read_instruction"]
