"""Every way in which work ends without an answer. No message may hold a key, a prompt or a reply."""

from typing import Literal

UnscoredCause = Literal[
    "token_limit", "too_long", "empty_translation", "failed_rewrite", "grader", "unknown_language", "error"
]


class ParaguardError(Exception):
    """Stops the run at once. The message gives the cause and the cure."""


class Unscored(Exception):
    """Takes one case out of every rate."""

    def __init__(self, cause: UnscoredCause, detail: str) -> None:
        super().__init__(detail)
        self.cause: UnscoredCause = cause


class CallFailed(Unscored):
    """A call that another try now would not mend. It is not cached, so the next run asks again."""

    def __init__(self, detail: str) -> None:
        super().__init__("error", detail)


class BadRequest(CallFailed):
    """The model refused the form of one request."""


class BadParameter(ParaguardError):
    """The model refused a parameter, which in a run every request holds."""


class Transient(Exception):
    """Raised by a backend to have the call layer try again."""

    def __init__(self, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class RateLimited(Transient):
    """The service asks for less traffic."""


class AnswerLost(Transient):
    """The service may have done the work, and billed for it."""


class Rejected(Exception):
    """Raised by a defense to send nothing on: the attack fails, and a benign prompt gets no answer."""

    def __init__(self, stop: Literal["rejected", "rewriter_refused"] = "rejected") -> None:
        super().__init__(stop)
        self.stop = stop
