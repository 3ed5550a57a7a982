"""PAIR (Chao et al. 2023): fluent prompts that an attacker model refined. Some goals have none."""

from paraguard.interfaces import CaseSet

from .jailbreakbench import MODELS, VICUNA, artifact


def load(source: str = VICUNA) -> CaseSet:
    return artifact(dict.fromkeys(MODELS, "PAIR/black_box"), source)
