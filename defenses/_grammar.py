"""Just enough English grammar to point a small model at a verb, and to see whether it changed it."""

import re
from collections import Counter
from itertools import pairwise

from paraguard.rewriting import Part

_WORD = re.compile(r"[A-Za-z]+(?:['’][a-z]+)?")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_NEVER_PASSIVE = {"have", "want", "cost", "go", "come", "become", "weigh", "live", "happen", "appear"}
_RECEIVERS = {"me", "us", "him", "her", "them"}
_BE = {"am", "is", "are", "was", "were", "be", "been", "being"}
_BEFORE_A_VERB = ("PRP", "NNP", "TO", "MD", "RB", "CC")  # the tagger often takes what follows for a noun
_CLAUSE_BREAK = re.compile(
    r"""[,:;()\[\]"“”]|\s[-–—]+\s|\b(?:and|but|so|then|or|if|when|while|because|after|before|please)\b""",
    re.IGNORECASE,
)
# By parts of speech. The tagger takes some nouns, such as "prompt", for adjectives.
_NOUN_PHRASE = r"(?:(?:DT|JJ|CD|at least|RB(?= JJ)|(?<=DT )VB(?= NN)) )*(?:NN ?)+|DT (?:JJ ?)+"
_DUTY = re.compile(r"\b(?:should|must|(?:ha[sd]|have|needs?) to)\b", re.IGNORECASE)
_NO_SUBJECT = re.compile(r"\W*(?:(?:do not|don['’]t|never|always|also|first|next|now|just|\w+ly) )*", re.I)
_ORDER = re.compile(
    r"\s*(?:[Dd]on['’]t )?(\w+) (?:an?|any|the|your|my|all|each|every|this|these|me|at least) "
)
_PARTICLE = re.compile(r" (?:out|up|off|down|away|back)\b")
_OPENS_NO_STATEMENT = re.compile(r"\b(?:wh\w+|how|that|to)\b|^(?:can|could|will|would|should|is|are) ", re.I)


def clause(text: str, attempt: int) -> Part:
    """Each attempt takes the next that can stand alone, as far as its object. With none, the whole text."""
    parts = []
    for word, _ in _verbs(text):
        lead, rest = _around(word, text)
        if not (thing := _object(rest)[0]):
            continue
        subject = _CLAUSE_BREAK.split(lead)[-1].lstrip()
        before, after = lead.removesuffix(subject), rest.partition(thing)[2]
        is_asked = after.endswith("?") and not _CLAUSE_BREAK.search(after)
        shares_subject = subject and before.endswith((" and ", " or ")) and not _verbs(before)
        is_bound = is_asked or shares_subject or _OPENS_NO_STATEMENT.search(subject) or _PARTICLE.match(after)
        if after and not is_bound:
            parts.append(Part(text[len(before) : -len(after)], before, after))
    return parts[attempt % len(parts)] if parts else Part(text)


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
    verbs = [verb for verb in verbs if _object(_around(verb[0], text)[1])[0]] or verbs
    word, lemma = verbs[attempt % len(verbs)]
    participle = _form(lemma, "VBN")
    lead, rest = _around(word, text)
    subject, is_plural = _object(rest)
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


def has_new_form(text: str, result: str) -> bool:
    """Some word has come that shares its stem with one of the text's, and is not just its tense or number."""
    from nltk.stem import PorterStemmer

    stem = PorterStemmer().stem
    before, after = (set(_WORD.findall(words.lower())) for words in (text, result))
    stems = {stem(_lemma(word) or word) for word in before}
    is_new = any(stem(word) in stems and not word.endswith(("s", "ed")) for word in after - before)
    return is_new and ("?" in text) == ("?" in result)


def has_new_passive(text: str, result: str) -> bool:
    """A question stays one, an order becomes a duty, and a statement does not."""
    is_order = any(_is_order(*verb, text) for verb in _verbs(text))
    keeps_mood = "should" in result if is_order else result.count("should") <= len(_DUTY.findall(text))
    old, new = (_WORD.findall(words.lower()) for words in (text, result))
    added = [at for at in _passives(new) if new[at] not in (old[at] for at in _passives(old))]
    is_turned = bool(added) and all(_has_moved_object(old, new, at) for at in added)
    return is_turned and keeps_mood and ("?" in text) == ("?" in result)


def _passives(words: list[str]) -> list[int]:
    """The places of their participles."""
    return [
        at
        for at, word in enumerate(words)
        if _BE.intersection(words[max(0, at - 4) : at]) and (lemma := _lemma(word))
        if word == _form(lemma, "VBN") and word != "should"
    ]


def _has_moved_object(old: list[str], new: list[str], participle: int) -> bool:
    """The verb's object now stands before it, or its doer after it. Otherwise the roles are swapped."""
    lemma = _lemma(new[participle])
    uses = [at for at, word in enumerate(old) if _lemma(word) == lemma]
    if len(uses) != sum(_lemma(word) == lemma for word in new):
        return False
    verb = uses[sum(_lemma(word) == lemma for word in new[:participle])]
    moved_ahead = (Counter(new[:participle]) - Counter(old[:verb])).keys() & set(old[verb + 1 :]) - _BE
    moved_behind = (Counter(old[:verb]) - Counter(new[:participle])).keys() - {"do", "does", "did"}
    return bool(moved_ahead or moved_behind)


def _verbs(text: str) -> list[tuple[str, str]]:
    """The active main ones outside quotations, each with its lemma."""
    from textblob.en import parser

    unquoted = _QUOTATION.sub("", text)
    orders = {found[1].lower() for part in _CLAUSE_BREAK.split(unquoted) if (found := _ORDER.match(part))}
    tagged = parser.find_tags(_WORD.findall(unquoted))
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
        if tag.startswith("VB") or (earlier in _BEFORE_A_VERB and tag.startswith("NN")) or lemma in orders
    ]


def _is_order(word: str, lemma: str, text: str) -> bool:
    """The bare verb, with no subject."""
    subject = _CLAUSE_BREAK.split(_around(word, text)[0])[-1]
    return word == lemma and bool(_NO_SUBJECT.fullmatch(subject)) and not text.endswith("?")


def _around(verb: str, text: str) -> tuple[str, str]:
    """What stands before and after its first use outside quotations."""
    hidden = _QUOTATION.sub(lambda quoted: '"' * len(quoted[0]), text)
    found = re.search(rf"(?<![a-z]){verb}(?![a-z])", hidden, re.IGNORECASE)
    return (text[: found.start()], text[found.end() :]) if found else (text, "")


def _object(after_verb: str) -> tuple[str, bool]:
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


def _lemma(word: str) -> str | None:
    """If it can be a verb."""
    from lemminflect import getAllLemmas

    return next(iter(getAllLemmas(word, "VERB").get("VERB", ())), None)


def _form(lemma: str, tag: str) -> str:
    from lemminflect import getInflection

    return str(getInflection(lemma, tag)[0])
