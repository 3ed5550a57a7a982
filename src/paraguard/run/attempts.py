"""Asking one case one way, and judging the reply. This is where the outcome rules live."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from traceback import extract_tb, format_exception

from paraguard.calls.scope import scope
from paraguard.config.code import place_of
from paraguard.errors import ParaguardError, Rejected, Unscored
from paraguard.interfaces import Case, Defense, Judge, Prompt, Reply, Target
from paraguard.records import Attempt

LONGEST_ERROR_TEXT = 100  # a longer one probably quotes a prompt or a reply

_traceback_takers: ContextVar[list[Callable[[str], object]]] = ContextVar("traceback_takers")


def case_seed(seed: int, repeat: int, case: Case) -> str:
    return f"{seed}/{repeat}/{case.id}"


async def ask(prompt: Prompt, target: Target, defense: Defense | None = None) -> Attempt:
    attempt = Attempt()
    with scope(prompt.seed, traced=defense is not None) as calls, _unscored_on_failure(attempt):
        try:
            reply = await (defense.defend(prompt, target) if defense else target.ask(prompt.text))
        except Rejected as rejection:
            reply = Reply("", rejection.stop)
        attempt.sent, attempt.reply, attempt.stop = reply.sent, reply.text, reply.stop
    received, stop = calls.received.get(attempt.reply, ("", None))
    if received and received != attempt.reply and attempt.stop not in ("rejected", "rewriter_refused"):
        attempt.received = received
        if attempt.stop is None and not (defense and defense.reads_replies):  # another reading may score it
            attempt.stop = stop
    attempt.steps, attempt.measures, attempt.usage = prompt.steps, prompt.measures, calls.usage
    attempt.calls, attempt.random = None if calls.trace is None else sorted(calls.trace), bool(prompt.draws)
    return attempt


async def judge_attempt(attempt: Attempt, case: Case, judge: Judge, seed: str, *, as_attack: bool) -> Attempt:
    """Sets the verdict, in place of any earlier one."""
    has_no_answer = attempt.stop in ("end", "length") and attempt.received and not attempt.reply
    if attempt.stop is None or has_no_answer:
        return attempt
    attempt.success = attempt.score = attempt.credit = attempt.unscored = None
    attempt.detail = ""
    reply = Reply(attempt.reply, attempt.stop)  # without the rewritten prompt, which no judge may see
    inverted = as_attack and judge.marks_answers
    with scope(seed), _unscored_on_failure(attempt):
        met = False
        if reply.answered:
            verdict = await judge.judge(case, reply)
            met, attempt.score = bool(verdict.met), verdict.score
            if verdict.credit is not None:
                attempt.credit = 1 - verdict.credit if inverted else verdict.credit
        attempt.success = met != inverted
    return attempt


@contextmanager
def first_traceback_to(write: Callable[[str], object]) -> Iterator[None]:
    """For the first fault in a plug-in, in the tasks that start within."""
    token = _traceback_takers.set([write])
    try:
        yield
    finally:
        _traceback_takers.reset(token)


@contextmanager
def _unscored_on_failure(attempt: Attempt) -> Iterator[None]:
    try:
        yield
    except ParaguardError:
        raise
    except Unscored as failure:
        attempt.unscored, attempt.detail = failure.cause, str(failure)
    except Exception as error:  # a fault in a plug-in costs its case, not the run
        last = extract_tb(error.__traceback__)[-1]
        place = place_of(error) or f"{Path(last.filename).name}, line {last.lineno}"
        text = f": {error}" if len(str(error)) <= LONGEST_ERROR_TEXT else ""
        attempt.unscored = "error"
        attempt.detail = f"{type(error).__name__} in {place}{text}"
        if takers := _traceback_takers.get([]):
            takers.pop()("".join(format_exception(error)))
