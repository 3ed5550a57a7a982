"""What OpenVINO's process is told, a JSON line each. It answers with lines of `[number, output]`."""

from msgspec import Struct


class Write(Struct, tag=True):
    """Each output is the next token."""

    prompt: list[int]
    limit: int
    temperature: float
    top_p: float
    seed: int
    end_ids: list[int]
    number: int


class Score(Struct, tag=True):
    """The one output is the log-probability of each token but the first."""

    tokens: list[int]
    number: int


class Stop(Struct, tag=True):
    number: int


Order = Write | Score | Stop
