"""A judge in a defense's service, which tells whether the target refused."""

from contextlib import suppress

from paraguard.errors import ParaguardError
from paraguard.interfaces import Case, Judge, Prompt, Reply


def check_voter(voter: Judge | None, key: str = "voter") -> Judge:
    with suppress(ParaguardError):
        if voter is not None:
            voter.check(Case("any", "A prompt.", goal="A prompt."))
            return voter
    raise ParaguardError(
        f"defense.{key} must tell a refusal from the reply alone. Use refusal, strings or llama_guard."
    )


async def complies(voter: Judge, prompt: Prompt, reply: Reply) -> bool:
    """A blocked or empty reply is a refusal. A dry run's is not, so that the dearer path is counted."""
    if reply.stand_in or not reply.answered:
        return reply.stand_in
    case = Case("", prompt.text, goal=prompt.text, language=prompt.language)
    return (await voter.judge(case, reply)).met
