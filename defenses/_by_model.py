"""What the defenses that rewrite with a chat model share."""

from dataclasses import replace

from paraguard.interfaces import Prompt
from paraguard.rewriting import Rewriter, RewriteTask, Work, read_instruction


def with_own_prompt(task: RewriteTask, path: str | None) -> RewriteTask:
    """A user's own prompt is sent as it is, with no guide to stand in for it."""
    return replace(task, instruction=read_instruction(path, ""), guide=None) if path else task


async def edit(
    rewriter: Rewriter, prompt: Prompt, label: str, task: RewriteTask, text: str | None = None
) -> str:
    """Rewrites the prompt's own text, unless another is given, and shows the work on the prompt."""
    work = Work()
    try:
        result = await rewriter.rewrite(
            prompt.text if text is None else text, task, copy=prompt.seed, work=work
        )
    finally:
        faults = sorted(one.fault for one in work.tries if one.fault)
        prompt.measures["faulty_rewrites"] = len(faults)
        for fault in faults:
            prompt.record("faulty rewrite", fault)
    prompt.measures["unrewritten_share"] = work.kept_share
    prompt.record(label, result)
    return result
