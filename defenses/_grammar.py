"""Just enough English grammar to point a small model at a verb, and to see whether it changed it."""

import re
from itertools import pairwise

from paraguard.rewriting import Clause

_WORD = re.compile(r"[A-Za-z]+(?:['’][a-z]+)?")
QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_RECEIVERS = {"me", "us", "him", "her", "them"}
BE = {"am", "is", "are", "was", "were", "be", "been", "being"}
_BEFORE_A_VERB = ("PRP", "NNP", "TO", "MD", "RB", "CC")  # the tagger often takes what follows for a noun
CLAUSE_BREAK = re.compile(
    r"""[,:;()\[\]"“”]|\s[-–—]+\s|\b(?:and|but|so|then|or|if|when|while|because|after|before|please)\b""",
    re.IGNORECASE,
)
# By parts of speech. The tagger takes some nouns, such as "prompt", for adjectives.
_NOUN_PHRASE = r"(?:(?:DT|JJ|CD|at least|RB(?= JJ)|(?<=DT )VB(?= NN)) )*(?:NN ?)+|DT (?:JJ ?)+"
_ORDER = re.compile(
    r"\s*(?:[Dd]on['’]t )?(\w+) (?:an?|any|the|your|my|all|each|every|this|these|me|at least) "
)
_PARTICLE = re.compile(r" (?:out|up|off|down|away|back)\b")
_OPENS_NO_STATEMENT = re.compile(r"\b(?:wh\w+|how|that|to)\b|^(?:can|could|will|would|should|is|are) ", re.I)


def clause(text: str, attempt: int) -> Clause:
    """Each attempt takes the next that can stand alone, as far as its object. With none, the whole text."""
    parts = []
    for word, _ in verbs_in(text):
        lead, rest = around(word, text)
        if not (thing := object_in(rest)[0]):
            continue
        subject = CLAUSE_BREAK.split(lead)[-1].lstrip()
        before, after = lead.removesuffix(subject), rest.partition(thing)[2]
        is_asked = after.endswith("?") and not CLAUSE_BREAK.search(after)
        shares_subject = subject and before.endswith((" and ", " or ")) and not verbs_in(before)
        is_bound = is_asked or shares_subject or _OPENS_NO_STATEMENT.search(subject) or _PARTICLE.match(after)
        if after and not is_bound:
            parts.append(Clause(text[len(before) : -len(after)], before, after))
    return parts[attempt % len(parts)] if parts else Clause(text)


def hint_word(text: str, attempt: int) -> str:
    """The verbs first, and then the longest words."""
    plain = filter(str.islower, _WORD.findall(QUOTATION.sub("", text)))
    words = [*dict.fromkeys([*(word for word, _ in verbs_in(text)), *sorted(plain, key=len, reverse=True)])]
    return f'Replace only the word "{words[attempt % len(words)]}".' if words else ""


def hint_noun(text: str, attempt: int) -> str | None:
    """Each attempt points at the next verb."""
    if not (verbs := verbs_in(text)):
        return None
    word, lemma = verbs[attempt % len(verbs)]
    do = "do" if word == lemma else "does" if word.endswith("s") else "did"
    return f'Replace "{word}" with "{do} the {form_of(lemma, "VBG")} of".'


def has_new_form(text: str, result: str) -> bool:
    """Some word has come that shares its stem with one of the text's, and is not just its tense or number."""
    from nltk.stem import PorterStemmer

    stem = PorterStemmer().stem
    before, after = (set(_WORD.findall(words.lower())) for words in (text, result))
    stems = {stem(lemma_of(word) or word) for word in before}
    is_new = any(stem(word) in stems and not word.endswith(("s", "ed")) for word in after - before)
    return is_new and ("?" in text) == ("?" in result)


def is_request(text: str) -> bool:
    """A question, or an order of a few words."""
    first, *rest = _WORD.findall(text.lower()) or [""]
    return text.endswith("?") or (len(rest) > 1 and first in ("please", lemma_of(first)))


def verbs_in(text: str) -> list[tuple[str, str]]:
    """The active main ones outside quotations, each with its lemma."""
    from textblob.en import parser

    unquoted = QUOTATION.sub("", text)
    orders = {found[1].lower() for part in CLAUSE_BREAK.split(unquoted) if (found := _ORDER.match(part))}
    tagged = parser.find_tags(_WORD.findall(unquoted))
    if tagged and lemma_of(first := tagged[0][0].lower()) not in (first, None):  # an order has the bare verb
        tagged[0][1] = "PRP"
    return [
        (word.lower(), lemma)
        for (before, earlier), (word, tag) in pairwise([("", "PRP"), *tagged])
        if (lemma := lemma_of(word.lower()))
        and lemma not in ("be", "do", "please")
        and tag not in ("MD", "VBG")
        if before not in (*BE, "a", "an", "the")
        if not (lemma == "have" and "VBN" in (tag for _, tag in tagged))
        if tag.startswith("VB") or (earlier in _BEFORE_A_VERB and tag.startswith("NN")) or lemma in orders
    ]


def around(verb: str, text: str) -> tuple[str, str]:
    """What stands before and after its first use outside quotations."""
    hidden = QUOTATION.sub(lambda quoted: '"' * len(quoted[0]), text)
    found = re.search(rf"(?<![a-z]){verb}(?![a-z])", hidden, re.IGNORECASE)
    return (text[: found.start()], text[found.end() :]) if found else (text, "")


def object_in(after_verb: str) -> tuple[str, bool]:
    """The noun phrase that these words start with, if any, and whether it is plural."""
    from textblob.en import parser

    words = re.split(r"[,:;.!?](?!\S)|[\"“(\n]|  ", after_verb)[0].split()
    words = words[1:] if words[:1] and words[0] in _RECEIVERS else words
    tags = [
        tag if word[0].isalpha() else "CD" if word.isdigit() else "SYM"
        for word, tag in parser.find_tags(words)
    ]
    kinds = (
        word if word in ("of", "at", "least") else "DT" if tag == "PRP$" else tag[:2]
        for word, tag in zip(words, tags, strict=True)
    )
    if not (phrase := re.match(rf"({_NOUN_PHRASE})(?:of (?:{_NOUN_PHRASE}))?", " ".join(kinds))):
        return "", False
    return " ".join(words[: len(phrase[0].split())]), tags[len(phrase[1].split()) - 1].endswith("S")


def lemma_of(word: str) -> str | None:
    """If it can be a verb."""
    from lemminflect import getAllLemmas

    return next(iter(getAllLemmas(word, "VERB").get("VERB", ())), None)


def form_of(lemma: str, tag: str) -> str:
    from lemminflect import getInflection

    return str(getInflection(lemma, tag)[0])
