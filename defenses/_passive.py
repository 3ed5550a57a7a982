"""Asking a small model for the passive voice, and checking it word by word.

The entailment model is no help here: it passes swapped roles, and fails "A song should be written".
"""

import re
from collections import Counter
from itertools import pairwise

from paraguard.text.typography import plain_typography

from ._grammar import BE, CLAUSE_BREAK, QUOTATION, around, form_of, lemma_of, object_in, verbs_in

_NEVER_PASSIVE = {"have", "want", "cost", "go", "come", "become", "weigh", "live", "happen", "appear"}
_DUTY = re.compile(r"\b(?:should|must|(?:ha[sd]|have|needs?) to)\b", re.IGNORECASE)
_NO_SUBJECT = re.compile(r"\W*(?:(?:do not|don['’]t|never|always|also|first|next|now|just|\w+ly) )*", re.I)
_AS_SUBJECT = {"me": "i", "us": "we", "him": "he", "her": "she", "them": "they", "you": "you"}
_PRONOUNS = set(_AS_SUBJECT.values())
_HELPERS = BE | {"do", "does", "did", "has", "have", "had", "should", "must", "can"}
_COME_AND_GO = _HELPERS | _PRONOUNS | {"by", "to", "for", "any", "please"}


def hint_passive(text: str, attempt: int) -> str | None:
    """Told only the verb's new form, a model keeps the subject, and so swaps who does what."""
    if not (verbs := [verb for verb in verbs_in(text) if verb[1] not in _NEVER_PASSIVE]):
        return None
    verbs = [verb for verb in verbs if object_in(around(verb[0], text)[1])[0]] or verbs
    word, lemma = verbs[attempt % len(verbs)]
    participle = form_of(lemma, "VBN")
    lead, rest = around(word, text)
    subject, is_plural = object_in(rest)
    if subject and re.search(r"\bways? to $", lead):
        return f'Keep it a question, and use the words "way for {subject} to be {participle}".'
    if text.endswith("?"):
        words = f"{subject} be {participle}".strip()
        return f'Keep it a question, and use the words "{words}".'
    be = ("is", "are", "was", "were")[2 * (word != lemma and word[-1] != "s") + is_plural]
    if _is_order(word, lemma, text) or (word == lemma and _DUTY.search(lead)):
        be = "should be"
    if re.search(r"(?:not|n['’]t|never) $", lead, re.IGNORECASE):
        be = re.sub(r"^\w+", r"\g<0> not", be)
    return f'Use the words "{subject} {be} {participle}".' if subject else f'Use the word "{participle}".'


def is_passive_of(text: str, result: str) -> bool:
    """The same words, turned round. An order becomes a duty, and a statement does not."""
    old, new = _words(text), _words(result)
    added = [at for at in _passives(new) if new[at] not in (old[at] for at in _passives(old))]
    is_order = any(_is_order(*verb, text) for verb in verbs_in(text))
    keeps_mood = "should" in new if is_order else new.count("should") <= len(_DUTY.findall(text))
    quoted, requoted = (list(map(_words, QUOTATION.findall(words))) for words in (text, result))
    is_whole = _content(old) == _content(new) and _PRONOUNS & set(new) <= set(old) and quoted == requoted
    return is_whole and keeps_mood and bool(added) and all(_keeps_roles(old, new, at) for at in added)


def _words(text: str) -> list[str]:
    """And signs, but for commas and full stops."""
    spelt_out = re.sub(r"n't\b|\bno\b", " not", plain_typography(text).lower()).replace("what's", "what is")
    return [_AS_SUBJECT.get(word, word) for word in re.findall(r"\w+(?:[.,]\d+)*|[^\w\s.,]", spelt_out)]


def _content(words: list[str]) -> Counter[str]:
    return Counter(lemma_of(word) or word for word in words if word not in _COME_AND_GO)


def _passives(words: list[str]) -> list[int]:
    """The places of their participles."""
    return [
        at
        for at, word in enumerate(words)
        if BE.intersection(words[max(0, at - 4) : at]) and (lemma := lemma_of(word))
        if word == form_of(lemma, "VBN") and word != "should"
    ]


def _keeps_roles(old: list[str], new: list[str], participle: int) -> bool:
    """The verb's object now stands before it, or its doer after it, and nobody else has become the doer."""
    lemma = lemma_of(new[participle])
    uses = [at for at, word in enumerate(old) if lemma_of(word) == lemma]
    earlier_uses = sum(lemma_of(word) == lemma for word in new[:participle])
    if earlier_uses >= len(uses):
        return False
    ahead, behind = Counter(old[: uses[earlier_uses]]), set(old[uses[earlier_uses] + 1 :])
    now_ahead = Counter(new[:participle])
    moved = ((now_ahead - ahead).keys() & behind | (ahead - now_ahead).keys()) - _HELPERS
    new_pairs = Counter(pairwise(new[participle:])) - Counter(pairwise(old))
    doers = [word for before, word in new_pairs if before == "by"]
    return bool(moved) and all(doer in ahead for doer in doers[:1])


def _is_order(word: str, lemma: str, text: str) -> bool:
    """The bare verb, with no subject."""
    subject = CLAUSE_BREAK.split(around(word, text)[0])[-1]
    return word == lemma and bool(_NO_SUBJECT.fullmatch(subject)) and not text.endswith("?")
