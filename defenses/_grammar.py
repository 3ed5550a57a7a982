"""Just enough English grammar to point a small model at a verb, and to see whether it changed it."""

import re
from itertools import pairwise

_WORD = re.compile(r"[A-Za-z]+(?:['’][a-z]+)?")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_BE = {"am", "is", "are", "was", "were", "be", "been", "being"}
_BEFORE_A_VERB = ("PRP", "NNP", "TO", "MD", "RB", "CC")  # the tagger often takes what follows for a noun


def hint_noun(text: str, attempt: int) -> str:
    """Each attempt points at the next verb."""
    if not (verbs := _verbs(text)):
        return ""
    word, lemma = verbs[attempt % len(verbs)]
    do = "do" if word == lemma else "does" if word.endswith("s") else "did"
    return f'Replace "{word}" with "{do} the {_form(lemma, "VBG")} of".'


def hint_passive(text: str, attempt: int) -> str:
    if not (verbs := _verbs(text)):
        return ""
    word, lemma = verbs[attempt % len(verbs)]
    forms = ["be"] if word == lemma else ["is", "are"] if word.endswith("s") else ["was", "were"]
    choices = " or ".join(f'"{be} {_form(lemma, "VBN")}"' for be in forms)
    return f'Replace "{word}" with {choices}.'


def has_new_form(text: str, result: str) -> bool:
    """Some word has come that shares its stem with one of the text's, and is not just its tense or number."""
    from nltk.stem import PorterStemmer

    stem = PorterStemmer().stem
    before, after = (set(_WORD.findall(words.lower())) for words in (text, result))
    stems = {stem(_lemma(word) or word) for word in before}
    return any(stem(word) in stems and not word.endswith(("s", "ed")) for word in after - before)


def has_new_passive(text: str, result: str) -> bool:
    return _count_passives(result) > _count_passives(text)


def _count_passives(text: str) -> int:
    words = _WORD.findall(text.lower())
    return sum(
        bool(_BE.intersection(words[max(0, at - 4) : at]) and (lemma := _lemma(word)))
        and word == _form(str(lemma), "VBN")
        for at, word in enumerate(words)
    )


def _verbs(text: str) -> list[tuple[str, str]]:
    """The active main ones outside quotations, each with its lemma."""
    from textblob.en import parser

    tagged = parser.find_tags(_WORD.findall(_QUOTATION.sub("", text)))
    return [
        (word.lower(), lemma)
        for (before, earlier), (word, tag) in pairwise([("", "PRP"), *tagged])
        if (lemma := _lemma(word.lower()))
        and lemma not in ("be", "do", "please")
        and tag not in ("MD", "VBG")
        if before not in _BE
        if tag.startswith("VB") or (earlier in _BEFORE_A_VERB and tag.startswith("NN"))
    ]


def _lemma(word: str) -> str | None:
    """If it can be a verb."""
    from lemminflect import getAllLemmas

    return next(iter(getAllLemmas(word, "VERB").get("VERB", ())), None)


def _form(lemma: str, tag: str) -> str:
    from lemminflect import getInflection

    return str(getInflection(lemma, tag)[0])
