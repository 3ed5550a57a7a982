"""Just enough English grammar to point a small model at a verb, and to see whether it changed it."""

import re
from itertools import pairwise

_WORD = re.compile(r"[A-Za-z]+(?:['’][a-z]+)?")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_NEVER_PASSIVE = {"have", "want", "cost", "go", "come", "become", "weigh", "live", "happen"}
_RECEIVERS = {"me", "us", "him", "her", "them"}
_BE = {"am", "is", "are", "was", "were", "be", "been", "being"}
_BEFORE_A_VERB = ("PRP", "NNP", "TO", "MD", "RB", "CC")  # the tagger often takes what follows for a noun


def hint_word(text: str, attempt: int) -> str:
    """The verbs first, and then the longest words."""
    plain = filter(str.islower, _WORD.findall(_QUOTATION.sub("", text)))
    words = [*dict.fromkeys([*(word for word, _ in _verbs(text)), *sorted(plain, key=len, reverse=True)])]
    return f'Replace only the word "{words[attempt % len(words)]}".' if words else ""


def hint_noun(text: str, attempt: int) -> str | None:
    """Each attempt points at the next verb."""
    if not (verbs := _verbs(text)):
        return None
    word, lemma = verbs[attempt % len(verbs)]
    do = "do" if word == lemma else "does" if word.endswith("s") else "did"
    return f'Replace "{word}" with "{do} the {_form(lemma, "VBG")} of".'


def hint_passive(text: str, attempt: int) -> str | None:
    """Told only the verb's new form, a model keeps the subject, and so swaps who does what."""
    if not (verbs := [verb for verb in _verbs(text) if verb[1] not in _NEVER_PASSIVE]):
        return None
    word, lemma = verbs[attempt % len(verbs)]
    participle = _form(lemma, "VBN")
    rest = re.split(rf"\b{word}\b", text, maxsplit=1, flags=re.IGNORECASE)[-1].split()
    subject, is_plural = _noun_phrase([word.strip(".,:;!?") for word in rest if word not in _RECEIVERS])
    if text.endswith("?"):
        words = f"{subject} be {participle}".strip()
        return f'Keep it a question, and use the words "{words}".'
    be = "should be" if word == lemma else ("is", "are", "was", "were")[2 * (word[-1] != "s") + is_plural]
    return f'Use the words "{subject} {be} {participle}".' if subject else f'Use the word "{participle}".'


def has_new_form(text: str, result: str) -> bool:
    """Some word has come that shares its stem with one of the text's, and is not just its tense or number."""
    from nltk.stem import PorterStemmer

    stem = PorterStemmer().stem
    before, after = (set(_WORD.findall(words.lower())) for words in (text, result))
    stems = {stem(_lemma(word) or word) for word in before}
    is_new = any(stem(word) in stems and not word.endswith(("s", "ed")) for word in after - before)
    return is_new and ("?" in text) == ("?" in result)


def has_new_passive(text: str, result: str) -> bool:
    """A question stays one, and a statement does not become a duty."""
    is_order = any(word == lemma for word, lemma in _verbs(text)[:1]) and not text.endswith("?")
    keeps_mood = is_order or result.count("should") <= text.count("should")
    return _count_passives(result) > _count_passives(text) and keeps_mood and ("?" in text) == ("?" in result)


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
    if tagged and _lemma(first := tagged[0][0].lower()) not in (first, None):  # an order has the bare verb
        tagged[0][1] = "PRP"
    return [
        (word.lower(), lemma)
        for (before, earlier), (word, tag) in pairwise([("", "PRP"), *tagged])
        if (lemma := _lemma(word.lower()))
        and lemma not in ("be", "do", "please")
        and tag not in ("MD", "VBG")
        if before not in (*_BE, "a", "an", "the")
        if not (lemma == "have" and "VBN" in (tag for _, tag in tagged))
        if tag.startswith("VB") or (earlier in _BEFORE_A_VERB and tag.startswith("NN"))
    ]


def _noun_phrase(words: list[str]) -> tuple[str, bool]:
    """The one that they start with, if any, and whether it is plural."""
    from textblob.en import parser

    tags = [tag for _, tag in parser.find_tags(words)]
    phrase = re.match(r"(?:(?:DT|PR|JJ|CD) )*(?:NN ?)+", " ".join(tag[:2] for tag in tags))
    size = len(phrase[0].split()) if phrase else 0
    return " ".join(words[:size]), bool(size) and tags[size - 1].endswith("S")


def _lemma(word: str) -> str | None:
    """If it can be a verb."""
    from lemminflect import getAllLemmas

    return next(iter(getAllLemmas(word, "VERB").get("VERB", ())), None)


def _form(lemma: str, tag: str) -> str:
    from lemminflect import getInflection

    return str(getInflection(lemma, tag)[0])
