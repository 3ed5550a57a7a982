"""The checks on a rewrite, with each score of their two small models noted for the run's recipe.

A run that is reproduced starts with those notes, so it loads neither model.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from paraguard.text.digest import digest

if TYPE_CHECKING:
    from paraguard.explain.fidelity import Fidelity

_scores: ContextVar[dict[str, float]] = ContextVar("scores")


@contextmanager
def noting(scores: dict[str, float]) -> Iterator[None]:
    token = _scores.set(scores)
    try:
        yield
    finally:
        _scores.reset(token)


def fidelity() -> "Fidelity":
    from paraguard.explain.fidelity import Fidelity
    from paraguard.explain.fidelity import fidelity as real

    models: Any = SimpleNamespace(
        similarity=_noted("similarity", lambda *texts: real().similarity(*texts)),
        follows=_noted("follows", lambda *texts: real().entails(*texts)),
    )
    return Fidelity(models, models)


def _noted(name: str, measure: Callable[..., float]) -> Callable[[str, str], float]:
    def score(first: str, second: str) -> float:
        scores, key = _scores.get({}), digest((name, first, second))[:16]
        if key not in scores:
            scores[key] = measure(first, second)
        return scores[key]

    return score
