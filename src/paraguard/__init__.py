"""Compare paraphrase defenses against LLM jailbreaks."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_NAMES = {
    "api": "evaluate",
    "backends": "ChatBackend ChatRequest TranslationRequest TranslatorBackend",
    "backends.timing": "took",
    "calls.model": "Model",
    "calls.translator": "Translator",
    "errors": "CallFailed ParaguardError RateLimited Rejected Transient Unscored",
    "interfaces": "Case CaseSet Defense Judge Message Prompt Reply Rewrite Setting Step Target Verdict",
    "output.comparison": "Comparison compare",
    "records": "Attempt Record Run find_runs",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = [*_MODULE_OF, "register"]

if TYPE_CHECKING:
    from paraguard import register as register
    from paraguard.api import evaluate as evaluate
    from paraguard.backends import ChatBackend as ChatBackend
    from paraguard.backends import ChatRequest as ChatRequest
    from paraguard.backends import TranslationRequest as TranslationRequest
    from paraguard.backends import TranslatorBackend as TranslatorBackend
    from paraguard.backends.timing import took as took
    from paraguard.calls.model import Model as Model
    from paraguard.calls.translator import Translator as Translator
    from paraguard.errors import CallFailed as CallFailed
    from paraguard.errors import ParaguardError as ParaguardError
    from paraguard.errors import RateLimited as RateLimited
    from paraguard.errors import Rejected as Rejected
    from paraguard.errors import Transient as Transient
    from paraguard.errors import Unscored as Unscored
    from paraguard.interfaces import Case as Case
    from paraguard.interfaces import CaseSet as CaseSet
    from paraguard.interfaces import Defense as Defense
    from paraguard.interfaces import Judge as Judge
    from paraguard.interfaces import Message as Message
    from paraguard.interfaces import Prompt as Prompt
    from paraguard.interfaces import Reply as Reply
    from paraguard.interfaces import Rewrite as Rewrite
    from paraguard.interfaces import Setting as Setting
    from paraguard.interfaces import Step as Step
    from paraguard.interfaces import Target as Target
    from paraguard.interfaces import Verdict as Verdict
    from paraguard.output.comparison import Comparison as Comparison
    from paraguard.output.comparison import compare as compare
    from paraguard.records import Attempt as Attempt
    from paraguard.records import Record as Record
    from paraguard.records import Run as Run
    from paraguard.records import find_runs as find_runs


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `paraguard --help` loads nothing heavy.
    if name in _MODULE_OF:
        return getattr(import_module(f"paraguard.{_MODULE_OF[name]}"), name)
    if name.isidentifier() and not name.startswith("_") and find_spec(f"paraguard.{name}"):
        return import_module(f"paraguard.{name}")
    raise AttributeError(f"module 'paraguard' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
