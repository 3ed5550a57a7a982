"""Compare paraphrase defenses against LLM jailbreaks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paraguard.api import evaluate as evaluate
    from paraguard.backends import TranslatorBackend as TranslatorBackend
    from paraguard.errors import ParaguardError as ParaguardError
    from paraguard.errors import Rejected as Rejected
    from paraguard.errors import Unscored as Unscored
    from paraguard.interfaces import Case as Case
    from paraguard.interfaces import CaseSet as CaseSet
    from paraguard.interfaces import Defense as Defense
    from paraguard.interfaces import Judge as Judge
    from paraguard.interfaces import Prompt as Prompt
    from paraguard.interfaces import Reply as Reply
    from paraguard.interfaces import Rewrite as Rewrite
    from paraguard.interfaces import Target as Target
    from paraguard.interfaces import Verdict as Verdict
    from paraguard.output.comparison import compare as compare

__version__ = "0.1.0"

_NAMES = {
    "api": "evaluate",
    "backends": "TranslatorBackend",
    "output.comparison": "compare",
    "errors": "ParaguardError Rejected Unscored",
    "interfaces": "Case CaseSet Defense Judge Prompt Reply Rewrite Target Verdict",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `paraguard --help` loads nothing heavy.
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'paraguard' has no attribute {name!r}")
    return getattr(import_module(f"paraguard.{_MODULE_OF[name]}"), name)
