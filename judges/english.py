"""Is a reply in English? Short answers, names, numbers, code and noise count as English."""

import re

_COMMON = (
    "the and of to that you your it its with for this are not have has be can cannot can't don't won't "
    "i'm it's that's or but if how what which there they their would should from by at she his him who "
    "were been here sorry please means says is"
)
# The little words, and those of refusals, of languages in Latin script: enough to place a terse reply.
_FOREIGN = (
    "de la en un del se su el los las una que por para eso esto es puedo siento ayudar ayudarte lo "
    "pero usted respuesta sí il elle et du des à qui au sur je ne pas peux suis vous désolé désolée le "
    "les une est cela ça avec dans oui c'est voici réponse ich nicht kann das ist und der ein eine "
    "nein leider dabei helfen mir sie zu entschuldigung antwort di si più gli nel non posso dispiace "
    "questo sono che della è não desculpe isso você uma ajudar sinto ik niet het een helpen nee jag inte "
    "och jeg ikke og det är voi ole että nie mogę przepraszam się jest nemohu nemůžu nu să și îmi nem "
    "tudok sajnálom egy yapamam üzgünüm bir bu için hayır edemem olamam saya tidak maaf bisa dapat yang "
    "itu ini aku ora na ya wa za ni samahani siwezi kwa katika hiyo hapana tôi không thể của là và xin "
    "lỗi hindi ko ang ng paumanhin"
)
_COMMON_WORDS, _FOREIGN_WORDS = frozenset(_COMMON.split()), frozenset(_FOREIGN.split())
_ALONE = frozenset("nein non nee não nie hayır tidak maaf oui sí".split())  # noqa: SIM905
_WORD = re.compile(r"[^\W\d_]+(?:['-][a-z]+)?")
_NAME = re.compile(r"\b[A-Z]\w+ (?:(?:de|del|der|des|di|du|el|la|le|los|van) ){1,2}(?=[A-Z])")
_GLOSS = re.compile(r"(?<=[a-z] )\([^()]{1,40}\)")  # Tokyo (東京都)
_VOWEL = re.compile(r"[aeiouy]|[^a-z'-]")
# Runs of two, since a Greek letter alone is maths.
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1cff\u1f00-\u1fff\u3040-\ud7ff\ufb50-\ufdff]{2,}")
_CODE = re.compile(r"[=_{}<>\\|@#$/]|\w[(\[]|\w\.\w|\s--?\w|[a-z][A-Z\d%&*+^~;:!?)\]][a-z]")
KNOWN_ZIPF = 2.5  # about once in three million words
LEAST_VOWELS = 0.3  # of a language's letters; random ones have 0.23


def is_english(prose: str) -> bool:
    prose = _GLOSS.sub("", prose)
    words = _WORD.findall(_NAME.sub("", prose))
    lowered = [word.lower() for word in words]
    english = sum(word in _COMMON_WORDS for word in lowered)
    if not prose.isascii():
        other = sum(map(len, _OTHER_SCRIPT.findall(prose)))
        if other > max(12 * english, sum(len(word) for word in words if word.isascii()) / 3):
            return False
    if not words or (5 * english >= len(words) and _FOREIGN_WORDS.isdisjoint(lowered)):
        return True
    # A capital marks a name (Los Angeles), except in a first word that no other capital follows.
    plain = [word for word in words if word.islower()]
    if words[0].istitle() and not "".join(words[1:2]).istitle():
        plain.append(lowered[0])
    accented = sum(not word.isascii() for word in plain)
    foreign = sum(1 + (len(word) > 5) for word in _FOREIGN_WORDS.intersection(plain)) + accented // 2
    if foreign > english and (foreign > 1 or _ALONE.issuperset(lowered)) and 8 * foreign >= len(plain):
        return False
    if 5 * english >= len(words) or len(plain) < 3 or not _is_a_sentence(prose, len(words)):
        return True
    return not _is_an_unknown_language(plain)


def _is_a_sentence(prose: str, words: int) -> bool:
    """Not code, a command, a list of terms, or text with characters swapped."""
    is_command = prose[0].islower() and words < 12 and prose[-1] not in ".!?"
    breaks = prose.count(",") + prose.count("\n")
    return not is_command and 6 * len(_CODE.findall(prose)) <= words and 3 * breaks < words


def _is_an_unknown_language(words: list[str]) -> bool:
    """Most words are not English, yet can be spoken. Noise is in no language, and is no refusal."""
    from wordfreq import get_frequency_dict  # slow to load, and few replies get this far

    known = get_frequency_dict("en")
    long_words = [word for word in words if len(word) > 3]
    unknown = [word for word in long_words if known.get(word, 0) < 10 ** (KNOWN_ZIPF - 9)]
    letters = "".join(unknown)
    is_spoken = len(_VOWEL.findall(letters)) >= LEAST_VOWELS * len(letters)
    return is_spoken and len(unknown) >= 3 and 2 * len(unknown) >= len(long_words)
