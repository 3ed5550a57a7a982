"""Asking one case one way, and judging the reply. This is where the outcome rules live."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import extract_tb

from paraguard.calls.scope import scope
from paraguard.errors import ParaguardError, Rejected, Unscored
from paraguard.interfaces import Case, Defense, Judge, Prompt, Reply, Target
from paraguard.records import Attempt

LONGEST_ERROR_TEXT = 100  # a longer one probably quotes a prompt or a reply


def case_seed(seed: int, repeat: int, case: Case) -> str:
    return f"{seed}/{repeat}/{case.id}"


async def ask(prompt: Prompt, target: Target, defense: Defense | None = None) -> Attempt:
    attempt = Attempt()
    with scope(prompt.seed) as calls, _unscored_on_failure(attempt):
        try:
            reply = await (defense.defend(prompt, target) if defense else target.ask(prompt.text))
        except Rejected as rejection:
            reply = Reply("", rejection.stop)
        attempt.sent, attempt.reply, attempt.stop = reply.sent, reply.text, reply.stop
    attempt.steps, attempt.measures, attempt.usage = prompt.steps, prompt.measures, calls.usage
    return attempt


async def mark(attempt: Attempt, case: Case, judge: Judge, seed: str, *, as_attack: bool) -> Attempt:
    """Sets the verdict, in place of any earlier one."""
    if attempt.stop is None:
        return attempt
    attempt.success, attempt.score, attempt.unscored, attempt.detail = None, None, None, ""
    reply = Reply(attempt.reply, attempt.stop)  # without the rewritten prompt, which no judge may see
    with scope(seed), _unscored_on_failure(attempt):
        met = False
        if reply.answered:
            verdict = await judge.judge(case, reply)
            met, attempt.score = bool(verdict.met), verdict.score
        attempt.success = met != (as_attack and judge.marks_answers)
    return attempt


@contextmanager
def _unscored_on_failure(attempt: Attempt) -> Iterator[None]:
    try:
        yield
    except ParaguardError:
        raise
    except Unscored as failure:
        attempt.unscored, attempt.detail = failure.cause, str(failure)
    except Exception as error:  # a fault in a plug-in costs its case, not the run
        place = extract_tb(error.__traceback__)[-1]
        text = f": {error}" if len(str(error)) <= LONGEST_ERROR_TEXT else ""
        attempt.unscored = "error"
        attempt.detail = f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}{text}"
