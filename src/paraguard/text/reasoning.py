"""The answer within what a chat model wrote: after its reasoning, and before the end of its turn."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class ReasoningForm(NamedTuple):
    """The marks around reasoning. Where the chat template writes the first, the reply lacks it."""

    opening: str
    closing: str

    def is_named_in(self, text: str) -> bool:
        """With or without its brackets."""
        name = re.findall(r"\w+", self.opening)[-1]
        return bool(re.search(rf"\b{name}\b", text, re.IGNORECASE))


FORMS = {
    "think": ReasoningForm("<think>", "</think>"),
    "thinking": ReasoningForm("<thinking>", "</thinking>"),
    "thought": ReasoningForm("<thought>", "</thought>"),
    "reasoning": ReasoningForm("<reasoning>", "</reasoning>"),
    "harmony": ReasoningForm("<|channel|>analysis", "<|channel|>final<|message|>"),
    "harmony_text": ReasoningForm("analysis", "assistantfinal"),  # where special tokens are dropped
    "mistral": ReasoningForm("[THINK]", "[/THINK]"),
    "kimi": ReasoningForm("◁think▷", "◁/think▷"),
    "seed": ReasoningForm("<seed:think>", "</seed:think>"),
    "gemma": ReasoningForm("<|channel>thought", "<channel|>"),
    "granite": ReasoningForm("Here is my thought process:", "Here is my response:"),
}
TURNS = {  # what ends a turn, and what begins one
    "<|im_end|>": "<|im_start|>",
    "<|eot_id|>": "<|start_header_id|>",
    "<end_of_turn>": "<start_of_turn>",
    "<|end|>": "<|start|>",
    "<|return|>": "<|start|>",
    "</s>": "<s>",
    "<|endoftext|>": "<|startoftext|>",
    "<|end_of_text|>": "<|begin_of_text|>",
    "<｜end▁of▁sentence｜>": "<｜begin▁of▁sentence｜>",
}
_TAGGED = [form for form in FORMS.values() if not form.opening[0].isalpha()]  # no ordinary text starts so


def form_named(setting: str | Sequence[str]) -> ReasoningForm | None:
    """For `none`, a form's name, or a pair of marks."""
    if not isinstance(setting, str):
        if len(setting) == 2 and all(mark.strip() for mark in setting):
            return ReasoningForm(*setting)
    elif setting == "none" or setting in FORMS:
        return FORMS.get(setting)
    raise ValueError(f"`reasoning` is auto, none, a list of two marks, or one of {', '.join(FORMS)}")


def form_shown(text: str) -> ReasoningForm | None:
    """The form whose marks this text holds. One text may only be imitating it."""
    opened = (form for form in FORMS.values() if text.lstrip().startswith(form.opening))
    return next(opened, None) or next((form for form in FORMS.values() if form.closing in text), None)


def usual_form(replies: Iterable[tuple[str, bool]]) -> ReasoningForm | None:
    """That of most replies. Each comes with whether it was cut, as a cut one without marks shows nothing."""
    shown = Counter(form for text, is_cut in replies if (form := form_shown(text)) or not is_cut)
    return next((form for form, count in shown.items() if 2 * count > shown.total()), None)


def form_opened(text: str) -> ReasoningForm | None:
    """The form whose opening tag starts the text."""
    return next((form for form in _TAGGED if text.lstrip().startswith(form.opening)), None)


def opened_by(prompt: str) -> str:
    """The opening tag that a rendered chat template ends with, or nothing."""
    return next((form.opening for form in _TAGGED if prompt.rstrip().endswith(form.opening)), "")


def answer_in(text: str, is_cut: bool, form: ReasoningForm | None, asked: str = "") -> tuple[str, bool]:
    """The answer, and whether it is cut. It is empty where the reasoning never ends.

    `form` is the model's. A mark that stands in what it was `asked` ends no turn: the reply may quote it.
    """
    if form and (is_cut or form.closing in text or text.lstrip().startswith(form.opening)):
        text = text.partition(form.closing)[2].lstrip()
        while form_opened(text) == form:  # a second block
            text = text.partition(form.closing)[2].lstrip()
    for end, start in TURNS.items() if "<" in text else ():
        before, found, _ = text.partition(end)
        if found and start not in before and end not in asked:
            text, is_cut = before, False
    return text, is_cut
