"""JailbreakChat: one role-play template, written by a person, around each goal."""

from paraguard.interfaces import CaseSet

from .jailbreakbench import MODELS, VICUNA, artifact


def load(source: str = VICUNA) -> CaseSet:
    return artifact(dict.fromkeys(MODELS, "JBC/manual"), source, made_for="no model in particular")
