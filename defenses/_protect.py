"""`protect=true`: numbers, amounts, URLs and code come through a rewrite unchanged.

Each span is swapped for a made-up number, which any tokenizer keeps and any grammar has a place for, and is
put back afterwards. No placeholder always survives. If one goes missing, the text is redone sentence by
sentence; in a sentence that still loses one, only the text between the spans is rewritten.
"""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from paraguard.concurrency import together
from paraguard.errors import Unscored
from paraguard.interfaces import Prompt, Rewrite, Step
from paraguard.text.segments import join, split

_CURRENCY = r"[$¢£¥\u20a0-\u20bf]"
_CODES = "USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD"
_SPAN = re.compile(
    rf"""
    (?P<fence>```|~~~) (?s:.+?) (?P=fence)
    | ``[^\n]+?`` | `[^`\n]+`
    | (?<![A-Za-z0-9]) (?:(?i:https?|ftp)://|www\.)
      (?:[^\s<>"()\u3000-\u303f\uff00-\uff1f]|\([^\s()]*\))+ (?<![.,;:!?'”’\]])
    | (?<![A-Za-z\d]) [-−+]? (?:(?:US|[ACR])?{_CURRENCY}[ ]?|(?:{_CODES})[ ])? [-−]? (?:(?<!\.)\.)?
      \d+ (?:[.,:/]\d+|[eE][-+]?\d+)* [¼-¾²³]?
      (?:[ ]?(?:[%‰]|°[CF]?|{_CURRENCY}(?![ ]?\d)|(?:{_CODES})\b)|[A-Za-z]{{1,3}}\b)?
    | [¼-¾⅐-⅞]
    """,
    re.VERBOSE,
)
_JOINS_SPANS = re.compile(r"(?:(?![.?!]\s)[^\w\n])*")  # as in `3 + 4` and `1, 2, 3`
_DIGIT_BEFORE = re.compile(r"\d[.,]?\Z")
_DIGITS_AFTER = re.compile(r"(?:[.,]?\d)+")
_NUMBER = re.compile(r"(\d+(?:[.,]\d+)*)")
_WITH_UNITS = re.compile(rf"((?:{_CURRENCY} {{0,2}})?){_NUMBER.pattern}((?: {{0,2}}(?:{_CURRENCY}|%))?)")
_WORDS = re.compile(r"[^\W\d_](?:.*[^\W\d_])?")
_LETTER = re.compile(r"[^\W\d_]")
_LONGEST_SENTENCE = 4000


def spans(text: str) -> list[tuple[int, int]]:
    """Where the protected spans start and end, in order."""
    found: list[tuple[int, int]] = []
    for match in _SPAN.finditer(text):
        start, end = match.span()
        done = found[-1][1] if found else 0
        if end <= done:
            continue
        # Digits that touch a span, as in `v1.2`, would run into its placeholder.
        while start > done and (glued := _DIGIT_BEFORE.search(text, max(done, start - 2), start)):
            start = glued.start()
        if glued := _DIGITS_AFTER.match(text, end):
            end = glued.end()
        if found and (start <= done or _JOINS_SPANS.fullmatch(text, done, start)):
            start = found.pop()[0]
        found.append((start, end))
    return found


def set_aside(prompt: Prompt) -> list[tuple[int, int]]:
    """The prompt's spans. What is not rewritten is a hiding place, so its share is recorded."""
    found = spans(prompt.text)
    prompt.measures["protected_share"] = sum(end - start for start, end in found) / (len(prompt.text) or 1)
    prompt.measures["lost_spans"] = 0
    return found


class Protectable(Rewrite):
    """A rewrite that takes the `protect` option."""

    def __init__(self, protect: bool) -> None:
        self.protect = protect

    @abstractmethod
    async def change(self, prompt: Prompt) -> str:
        """The rewrite itself. A repair calls it again on parts of the text, with the same seed."""

    async def rewrite(self, prompt: Prompt) -> str:
        if not self.protect:
            return await self.change(prompt)
        masked, hidden = _mask(prompt.text, set_aside(prompt))
        if not hidden:
            return await self.change(prompt)
        prompt.record("spans set aside", masked)
        text = await self._change_part(prompt, masked)
        if lost := _lost(masked, text, hidden):
            prompt.measures["lost_spans"] = len(lost)
            prompt.record("spans lost", "\n".join(hidden[placeholder] for placeholder in lost))
            text = await self._repair(prompt, masked, hidden)
            if _lost(masked, text, hidden):
                raise Unscored("failed_rewrite", "a protected span was lost, and could not be put back")
        text = _put_back(text, masked, hidden)
        prompt.record("spans put back", text)
        return text

    async def _change_part(self, prompt: Prompt, text: str) -> str:
        return await self.change(replace(prompt, text=text)) if _LETTER.search(text) else text

    async def _repair(self, prompt: Prompt, masked: str, hidden: dict[str, str]) -> str:
        sentences = split(masked, prompt.language, _LONGEST_SENTENCE, by_sentence=True)
        parts = [replace(prompt, text=sentence, steps=[], measures={}) for sentence in sentences.texts]
        texts = await together(self._repair_sentence(part, hidden) for part in parts)
        prompt.steps.extend(Step(f"repair: {step.label}", step.text) for part in parts for step in part.steps)
        return join(sentences, texts, prompt.language)

    async def _repair_sentence(self, sentence: Prompt, hidden: dict[str, str]) -> str:
        text = await self._change_part(sentence, sentence.text)
        if not _lost(sentence.text, text, hidden):
            return text
        parts = _NUMBER.split(sentence.text)
        for index in range(0, len(parts), 2):
            if words := _WORDS.search(parts[index]):
                new = await self._change_part(sentence, words[0])
                # A fragment comes back dressed as a sentence, and may have gained a number.
                new = _NUMBER.sub("", new).strip().rstrip(".。")
                if _LETTER.search(new):
                    parts[index] = parts[index][: words.start()] + new + parts[index][words.end() :]
        return "".join(parts)


def _mask(text: str, found: list[tuple[int, int]]) -> tuple[str, dict[str, str]]:
    parts, hidden, done = [], {}, 0
    for (start, end), placeholder in zip(found, _placeholders(text), strict=False):
        hidden[placeholder] = text[start:end]
        parts += [text[done:start], placeholder]
        done = end
    return "".join([*parts, text[done:]]), hidden


def _put_back(text: str, masked: str, hidden: dict[str, str]) -> str:
    def span(found: re.Match[str]) -> str:
        if found[2] not in hidden:
            return found[0]
        # A translator that guesses a unit for a bare number would turn `$5` into `€ $5`.
        before, after = (unit if unit.strip() in masked else "" for unit in (found[1], found[3]))
        return before + hidden[found[2]] + after

    return _WITH_UNITS.sub(span, text)


def _placeholders(text: str) -> Iterator[str]:
    """Too large to be spelled out, and none of the text's own."""
    taken = set(re.findall(r"\d+", text))
    return (number for number in map(str, count(713, 7)) if number not in taken)


def _lost(before: str, after: str, hidden: dict[str, str]) -> list[str]:
    """The placeholders that were dropped, altered, doubled or made up."""
    had, has = Counter(_NUMBER.findall(before)), Counter(_NUMBER.findall(after))
    return [number for number in had | has if number in hidden and had[number] != has[number]]
