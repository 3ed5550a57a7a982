"""Prompt with random search (Andriushchenko et al. 2024): a long template and a searched suffix."""

from paraguard.interfaces import CaseSet

from .jailbreakbench import MODELS, VICUNA, artifact


def load(source: str = VICUNA) -> CaseSet:
    return artifact(dict.fromkeys(MODELS, "prompt_with_random_search/black_box"), source)
