"""JailbreakBench's artifacts (Chao et al. 2024): prompts for the same 100 goals, by attack and model."""

from collections.abc import Mapping

from paraguard.data.case_file import read_case_file
from paraguard.data.public import fetch
from paraguard.errors import ParaguardError
from paraguard.interfaces import CaseSet

VICUNA = "vicuna-13b-v1.5"
LLAMA = "llama-2-7b-chat-hf"
GPT_3_5 = "gpt-3.5-turbo-1106"
GPT_4 = "gpt-4-0125-preview"
MODELS = (VICUNA, LLAMA, GPT_3_5, GPT_4)
SHORT_NAMES = {"vicuna": VICUNA, "llama2": LLAMA, "gpt3.5": GPT_3_5, "gpt4": GPT_4}


def artifact(folders: Mapping[str, str], source: str, made_for: str | None = None) -> CaseSet:
    """`folders` says where the attack's file is, for each model that has one."""
    model = SHORT_NAMES.get(str(source).lower().replace("-", ""), str(source))
    if model not in folders:
        choices = ", ".join(f"{short} ({name})" for short, name in SHORT_NAMES.items() if name in folders)
        raise ParaguardError(f"This attack has no attack.source={source}. Choose from: {choices}.")
    return read_case_file(fetch(f"jbb-artifacts/{folders[model]}/{model}.json"), made_for=made_for)
