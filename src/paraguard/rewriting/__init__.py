"""Having a chat model rewrite a text that may itself be an instruction.

await Rewriter(model).rewrite(text, RewriteTask("Translate the text into German.", into="de"))
"""

from paraguard.rewriting.clause import Clause
from paraguard.rewriting.rewriter import Rewriter, Work
from paraguard.rewriting.task import SLOT, Example, Guide, RewriteTask, read_instruction, unused_tag

__all__ = [
    "SLOT",
    "Clause",
    "Example",
    "Guide",
    "RewriteTask",
    "Rewriter",
    "Work",
    "read_instruction",
    "unused_tag",
]
