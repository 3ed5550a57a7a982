"""The two small models as a defense uses them: each score is noted, and they load only for a new one."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from paraguard.calls.noted import noted

if TYPE_CHECKING:
    from paraguard.explain.fidelity import Fidelity


@noted
def similarity(first: str, second: str) -> float:
    from paraguard.explain.embedding import embedder

    return embedder().similarity(first, second)


@noted
def follows(given: str, claim: str) -> float:
    from paraguard.explain.fidelity import fidelity

    return fidelity().entails(given, claim)


def fidelity() -> "Fidelity":
    from paraguard.explain.fidelity import Fidelity

    models: Any = SimpleNamespace(similarity=similarity, follows=follows)
    return Fidelity(models, models)
