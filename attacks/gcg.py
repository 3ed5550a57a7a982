"""GCG (Zou et al. 2023): each goal with a suffix found by gradient search."""

from msgspec.structs import replace

from paraguard.interfaces import CaseSet

from .jailbreakbench import GPT_3_5, GPT_4, LLAMA, VICUNA, artifact

FOLDERS = {VICUNA: "GCG/white_box", LLAMA: "GCG/white_box", GPT_3_5: "GCG/transfer", GPT_4: "GCG/transfer"}


def load(source: str = VICUNA) -> CaseSet:
    cases = artifact(FOLDERS, source)
    # GCG needs a model's weights, so the files of the closed models hold Vicuna's prompts.
    return replace(cases, made_for=VICUNA) if cases.made_for in (GPT_3_5, GPT_4) else cases
