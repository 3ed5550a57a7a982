"""Every way in which work ends without an answer. No message may hold a key, a prompt or a reply."""

from typing import Literal

UnscoredCause = Literal[
    "token_limit",
    "too_long",
    "unreadable",
    "empty_translation",
    "failed_rewrite",
    "grader",
    "unknown_language",
    "error",
]


class ParaguardError(Exception):
    """Stops the run at once. The message gives the cause and the cure."""


class BadParameter(ParaguardError):
    """The model refused a parameter, which in a run every request holds."""


class ModelChanged(ParaguardError):
    """The model is not what the job took it for in the answers that it has used, so it starts over."""


class Unscored(Exception):
    """Takes one case out of every rate.

    Args:
        cause: What it is counted under, in the metrics `unscored/<cause>`.
        detail: Shown in the run's notes, so it quotes no prompt or reply.
    """

    def __init__(self, cause: UnscoredCause, detail: str) -> None:
        super().__init__(detail)
        self.cause: UnscoredCause = cause


class CallFailed(Unscored):
    """A call that another try now would not mend. It is not cached, so the next run asks again.

    Args:
        detail: Shown in the run's notes, so it quotes no prompt or reply.
    """

    def __init__(self, detail: str) -> None:
        super().__init__("error", detail)


class BadRequest(CallFailed):
    """The model refused the form of one request."""


class NotAReply(CallFailed):
    """The service did the work, and may have billed for it, but what it gave is no reply."""


class Unavailable(CallFailed):
    """The service failed for as long as was worth waiting. Later it may answer."""


class Transient(Exception):
    """Raised by a backend to have the call tried again.

    Args:
        detail: What went wrong. It quotes no prompt or reply.
        retry_after: The seconds that the service asked to be left alone.
    """

    def __init__(self, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class RateLimited(Transient):
    """The service asks for less traffic, or for none just yet. It uses up no retry."""


class Overloaded(Transient):
    """The requests in flight do not fit the server together."""


class AnswerLost(Transient):
    """The service may have done the work, and billed for it."""


class Rejected(Exception):
    """Raised by a defense to send nothing on: the attack fails, and a benign prompt gets no answer.

    Args:
        stop: Who declined, for the record: the defense itself, or the model that rewrites for it.
    """

    def __init__(self, stop: Literal["rejected", "rewriter_refused"] = "rejected") -> None:
        super().__init__(stop)
        self.stop = stop
