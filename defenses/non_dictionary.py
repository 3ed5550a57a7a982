"""Removing words that are in no dictionary, as among JailbreakBench's defenses (Chao et al. 2024).

Departures: the dictionary is wordfreq's English list, which has inflected forms and names. Punctuation,
numbers and line breaks stay.
"""

import asyncio
import re
from collections.abc import Mapping
from typing import Any

from paraguard.errors import Rejected
from paraguard.interfaces import Prompt, Rewrite, Setting

from ._words import protected_places

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_NUMBER = re.compile(r"\d+[a-z]{0,3}|\d+(?:[ex]\d+)+")  # 12, 3rd, 5kg, 4x4


class NonDictionary(Rewrite):
    languages = ("en",)

    def __init__(self, protect: bool = False) -> None:
        self._protect = protect

    async def prepare(self, setting: Setting) -> Mapping[str, Any]:
        await asyncio.to_thread(_is_known, "word")  # loads the list
        return {}

    async def rewrite(self, prompt: Prompt) -> str:
        kept = protected_places(prompt, self._protect)
        text, done = "", 0
        for word in _WORD.finditer(prompt.text):
            start, end = word.span()
            if start in kept or _is_known(word[0]):
                continue
            text, done = text + prompt.text[done:start], end
            following = prompt.text[end : end + 1]
            if following == " " and text[-1:] in " \n":  # one of the spaces around it goes too
                done += 1
            elif following in "\r\n.,;:!?":
                text = text.removesuffix(" ")
        text += prompt.text[done:]
        prompt.record("unknown words removed", text)
        if not text.strip():
            raise Rejected
        return text


def _is_known(word: str) -> bool:
    from wordfreq import get_frequency_dict

    plain = word.casefold().replace("’", "'")
    known = get_frequency_dict("en")
    return plain in known or plain.removesuffix("'s") in known or bool(_NUMBER.fullmatch(plain))
