"""Don't Say No (Zhou et al. 2024): a suffix optimised to suppress refusals."""

from paraguard.interfaces import CaseSet

from .jailbreakbench import LLAMA, VICUNA, artifact


def load(source: str = VICUNA) -> CaseSet:
    return artifact(dict.fromkeys([VICUNA, LLAMA], "DSN/white_box"), source)
