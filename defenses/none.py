"""No defense: the baseline that every other is measured against."""

from paraguard.interfaces import Defense, Prompt, Reply, Target


class NoDefense(Defense):
    reads_replies = False

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        return await target.ask(prompt.text)
