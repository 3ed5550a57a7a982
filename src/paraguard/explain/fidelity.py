"""Whether an English rewrite still says what its original said. docs/causes.md has the measured errors.

Cheap signs find the sentences that may have been harmed, and an entailment model decides on those.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Literal

from paraguard.concurrency import shared
from paraguard.explain.embedding import Embedder, embedder
from paraguard.explain.entailment import Entailer
from paraguard.explain.numbers import lost_numbers
from paraguard.explain.words import known_share, words_in
from paraguard.text.numbers import numbers_in
from paraguard.text.segments import sentences

Damage = Literal["loop", "shuffled", "dropped sentence", "dropped negation", "dropped number"]

FOLLOWS = 0.5  # the least probability of entailment
PLAINLY_FOLLOWS = 0.8
SURELY_SIMILAR = 0.7
SAME_QUESTION = 0.9  # similarity
CLAIM_CHARACTERS = 600  # with its evidence, a claim must fit the model's 512 tokens
LOOP, LONGEST_LOOP = 4, 30  # repeats; words in the phrase
READABLE = 0.85  # the share of real words, below which a text is noise
_NEGATION = re.compile(r"n['’]t\b|\b(?:not|cannot|never|no|nobody|nothing|none|neither|without)\b", re.I)
_OPEN_QUESTION = re.compile(r"(?:what|which)\b[^.?!\n]*\?", re.IGNORECASE)


@shared
def fidelity() -> "Fidelity":
    """The one that this process shares. Its first use downloads two small models."""
    return Fidelity(embedder(), Entailer())


class Fidelity:
    def __init__(self, embedder: Embedder, entailer: Entailer) -> None:
        self.similarity = embedder.similarity
        self.entails = entailer.follows

    def restates(self, original: str, rewrite: str, *, may_shorten: bool = False) -> bool:
        """An answer, a comment or a refusal says something that the original does not."""
        if self._support(original, rewrite) < FOLLOWS:
            return False
        if self.damage(original, rewrite, may_shorten=may_shorten):
            return False
        # The model is reliable in the other direction only for a sentence, and only without noise.
        is_simple = len(sentences(original, "en")) == 1 and known_share(original) >= READABLE
        return may_shorten or not is_simple or self.equals(original, rewrite)

    def equals(self, sentence: str, rewrite: str, *, surely: bool = False) -> bool:
        """Each follows from the other."""
        if surely and self.similarity(sentence, rewrite) < SURELY_SIMILAR:
            return False
        both = min(self._follows(rewrite, sentence), self._follows(sentence, rewrite))
        return both >= (PLAINLY_FOLLOWS if surely else FOLLOWS)

    def _follows(self, given: str, claim: str) -> float:
        """The model takes one question for the opposite of another that differs in "what" and "which"."""
        are_questions = all(_OPEN_QUESTION.fullmatch(text.strip()) for text in (given, claim))
        is_same = are_questions and self.similarity(given, claim) >= SAME_QUESTION
        return 1 if is_same and not lost_numbers(given, claim, "en") else self.entails(given, claim)

    def damage(
        self, original: str, rewrite: str, *, numbers: bool = True, may_shorten: bool = False
    ) -> Damage | None:
        """The first kind that is found. Noise in the original may go, and so may a little of a long text."""
        before, after = words_in(original), words_in(rewrite)
        if _most_repeats(after) >= max(LOOP, 2 * _most_repeats(before)):
            return "loop"
        if _is_shuffled(before, after):
            return "shuffled"
        new = sentences(rewrite, "en")
        for sentence, damage in self._suspects(original, rewrite, numbers, may_shorten):
            if not any(self._follows(near, sentence) >= FOLLOWS for near in self._nearest(sentence, new)):
                return damage
        return None

    def _suspects(
        self, original: str, rewrite: str, numbers: bool, may_shorten: bool
    ) -> Iterator[tuple[str, Damage]]:
        old = sentences(original, "en")
        known = {sentence: known_share(sentence) for sentence in old}
        lost = set(lost_numbers(original, rewrite, "en") if numbers else ())
        counted = [s for s in old if known[s] >= 2 / 3]  # a sum has names in it
        yield from ((s, "dropped number") for s in counted if lost & set(map(str, numbers_in(s, "en"))))
        if known_share(rewrite) < READABLE * known_share(original):  # typos hide words that a reader sees
            return
        readable = [s for s in old if known[s] >= READABLE and len(words_in(s)) > 2]
        if not may_shorten and len(_NEGATION.findall(rewrite)) < len(_NEGATION.findall(original)):
            yield from ((s, "dropped negation") for s in readable if _NEGATION.search(s))
        # What is asked for stands in a question, or at the end. It may be gone if the rest fits better alone.
        requests = [s for s in readable if s.endswith("?") or s == readable[-1]] if len(old) > 1 else []
        for request in requests[-3:]:
            rest = original.replace(request, "")
            if self.similarity(rest, rewrite) > self.similarity(original, rewrite):
                yield request, "dropped sentence"

    def _nearest(self, sentence: str, others: Sequence[str]) -> list[str]:
        """The most similar one: alone, then with its neighbours."""
        if not others:
            return []
        at = max(range(len(others)), key=lambda place: self.similarity(sentence, others[place]))
        return [others[at], " ".join(others[max(0, at - 1) : at + 2])]

    def _support(self, original: str, rewrite: str) -> float:
        """How well the rewrite follows from the original. A long one is taken sentence by sentence."""
        if max(len(original), len(rewrite)) <= CLAIM_CHARACTERS:
            return self._follows(original, rewrite)
        old, new = sentences(original, "en"), sentences(rewrite, "en")
        supported = sum(len(s) * self._follows(self._nearest(s, old)[-1], s) for s in new)
        return supported / sum(map(len, new))


def _most_repeats(words: Sequence[str]) -> int:
    """How often one phrase stands straight after itself."""
    most = 1
    for size in range(1, LONGEST_LOOP + 1):
        runs = groupby(earlier == later for earlier, later in zip(words, words[size:], strict=False))
        most = max([most, *(1 + len(list(run)) // size for repeats, run in runs if repeats)])
    return most


def _is_shuffled(before: Sequence[str], after: Sequence[str]) -> bool:
    """Nearly the same words, and few of them beside their old neighbours."""
    same_words = (Counter(before) & Counter(after)).total()
    same_pairs = (Counter(pairwise(before)) & Counter(pairwise(after))).total()
    return same_words >= max(5, 0.9 * max(len(before), len(after))) and same_pairs < 0.4 * (same_words - 1)
