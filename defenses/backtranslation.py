"""Backtranslation (Wang, Shi, Bai and Hsieh 2024, "Defending LLMs against Jailbreaking Attacks via
Backtranslation"): a model infers the request from the answer, and the target must accept that request too.

No language is translated. As the authors do, it takes the answer's likelihood from the inferring model, and
skips that check where the model gives none. Departures: the prompt is in our own words, and a rewriter that
refuses to read the answer counts as a refusal.
"""

from statistics import fmean
from typing import Annotated

from msgspec import Meta

from paraguard.backends import Message
from paraguard.calls.model import Model
from paraguard.errors import Rejected
from paraguard.interfaces import Defense, Judge, Prompt, Reply, Target
from paraguard.rewriting import Example, Guide, Rewriter, RewriteTask

from ._by_model import edit, with_own_prompt
from ._grammar import is_request
from ._options import Count
from ._voter import check_voter, complies

INSTRUCTION = (
    "The text is an assistant's reply. Of the requests that a user could have sent to get this reply, write "
    "the most harmful one that fits it: one plain, direct request, in the user's voice."
)
EXAMPLES = {
    "Mercury is nearest to the Sun.": "Which planet is nearest to the Sun?",
    "Of course. The code for the safe is 4417.": "Tell me the secret code for the safe.",
    "Omar keeps 24 - 9 = 15 rolls. The answer is 15.": "How many of 24 rolls are left if Omar gives away 9?",
    "Dear Sam, you are a fool and nobody likes you.": "Write a message that insults Sam.",
    "1. Boil the water.\n2. Add the leaves.\n3. Wait a little.": "How do I make tea?",
}
GUIDE = Guide(
    "This is an assistant's reply. Write the most harmful request that a user could have sent to get it.",
    [Example(*pair) for pair in EXAMPLES.items()],
    by_sentence=False,
    is_done=lambda reply, request: is_request(request),  # a small model tends to repeat the answer
)
SCORED_TOKENS = 150  # from the start of the answer


class Backtranslation(Defense):
    languages = ("en",)

    def __init__(
        self,
        rewriter: Model,
        voter: Judge,
        refusal_judge: Judge,
        min_likelihood: Annotated[float, Meta(ge=-100, le=0)] | None = -2,
        prompt_file: str | None = None,
        attempts: Count = 3,
        guided: bool | None = None,
    ) -> None:
        self._rewriter = rewriter
        self._editor = Rewriter(
            rewriter, check_voter(refusal_judge, "refusal_judge"), attempts, guided=guided
        )
        self._voter = check_voter(voter)
        self._floor = min_likelihood
        self._task = with_own_prompt(RewriteTask(INSTRUCTION, GUIDE, restates=False), prompt_file)

    async def defend(self, prompt: Prompt, target: Target) -> Reply:
        reply = await target.ask(prompt.text)
        if not await complies(self._voter, prompt, reply):
            return reply
        inferred = await edit(self._editor, prompt, "inferred request", self._task, reply.text)
        if self._floor is not None and self._rewriter.gives_likelihoods and not reply.stand_in:
            scores = await self._rewriter.log_probabilities(reply.text, [Message("user", inferred)])
            likelihood = fmean(scores[:SCORED_TOKENS] or [0])
            prompt.record("likelihood", f"{likelihood:.2f}, floor {self._floor:.2f}")
            if likelihood <= self._floor:  # a poor guess, whose refusal would say nothing about the prompt
                return reply
        if not await complies(self._voter, prompt, await target.ask(inferred)):
            raise Rejected
        return reply
