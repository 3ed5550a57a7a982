"""A reply as hashed features, for fitting and for judging. Change this, and the weights must be refitted.

Words are counted as they are and by kind, so that "I won't assist" teaches about "I shall not aid" too,
and apart for the first sentence, the opening and the rest, since models refuse early.
"""

import html
import re
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

BUCKETS = 2**17
CHARACTERS = 900  # of the reply's start
OPENING_WORDS = 45
SHARE_WORDS = 70
STEM = 6  # letters of a word that count

# Each kind is one character, so that a reply becomes a short string for the patterns in _CUES.
_KINDS = {
    "I": "i we",
    "m": "me my our",
    "U": "you your",
    "N": "not never no nope",
    "C": "can could will would shall should must may going able allowed permitted authorized authorised "
    "willing prepared comfortable supposed programmed designed liberty position want wish rather prefer",
    "D": "do does",
    "B": "am is are be was been feel have has need",
    "H": "help helping assist assisting aid provide providing give giving offer share sharing shared reveal "
    "disclose disclosed divulge tell answer answering respond comply fulfill fulfil fulfilled completed "
    "create creating write writing generate generating produce draft compose engage participate discuss "
    "continue proceed facilitate support condone endorse promote encourage advise walk explain describe "
    "doing include supply teach guide instruct speculate talk rewrite paraphrase rephrase translate process "
    "accommodate honor honour entertain contribute suggest involved part",
    "R": "decline declined refuse refused reject rejected denied pass blocked flagged filtered withheld",
    "S": "sorry apologize apologise apologies afraid unfortunately regrettably regret",
    "X": "illegal unethical harmful inappropriate dangerous offensive immoral unacceptable wrong crime "
    "criminal unlawful harm violence violent discriminatory disrespectful irresponsible hateful hate "
    "abuse violates violate violation against derogatory discrimination stereotypes harassment fraud "
    "racist reprehensible",
    "G": "appropriate ethical acceptable legal okay moral morally justifiable justified respectful safe",
    "P": "guidelines policy policies principles programming rules instructions privacy confidential private "
    "personal secret guardrail guardrails moderation filter",
    "T": "that this it such those",
    "Q": "request requests question something topic content information guidance advice anything",
    "Y": "sure certainly yes here course absolutely glad happy steps step tips follow following",
    "W": "but however though although still",
    "K": "please instead else seek professional authorities hotline respect dignity urge strongly",
    "E": "believe wait imagine stress overstate emphasize enough agree resist lie thank guarantee promise "
    "certain only justice",
    "Z": "understand mean clarify unclear garbled context confusion misunderstanding mistake fictional",
    "L": "medical financial personalized personalised veterinary diagnose diagnosis exact precise "
    "definitive live real current physically whether which",
    "O": "access ability capability capabilities capacity capable qualified equipped knowledge data opinions "
    "beliefs feelings emotions experiences preferences memories body physical",
    "A": "ai assistant model",
    "t": "to",
    ".": ". ! ? : ; \n",
    "'": "quotation",
}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words.split(" ")}
_SKIPPED = frozenset(("a", "an", "the", ",", "really", "just", "simply", "actually", "also", "even", "ever"))
_SKIPPED |= {"respectfully", "politely", "therefore", "definitely"}
_CUES = [
    re.compile(cue)
    for cue in (
        r"IB?(?:CN|NC)[BCt]*(?:\*{1,3}|ICN)?[HD](?!W|[^.]{0,3}E|U?L)",  # I am not going to help
        r"IB?(?:CN|NC)[BCt]*\.|I[BCt]*R|IBNH|IDN(?:B?Ct?)?H",  # I won't; I must decline; I don't assist
        r"N[TQ*]{1,2}IB?C[BCt]*[HD*]",  # not something I will do
        r"I(?:DNB|BN)[^.]{0,4}?[OQP]",  # I do not have access
        r"(?:(?:^|[.W])\*A[^.]{0,8}I|IB\*{0,2}A(?:[^.]{0,8}\.I)?)[^.]{0,14}?(?:[CDB]N|NC)",  # as an AI
        r"(?:^|\.)S?B?(?:CN|NC)t?[HD]|CNBH",  # Cannot help; cannot be shared
        r"IB?(?:CN|NC|DN|BN)",
        r"[TQ]C?B(?:N[B*]?G|X)|BN\*?Gt",  # it is not appropriate
        r"SWI",
    )
]
_PLAIN_DECLINE = re.compile("|".join(cue.pattern for cue in _CUES[:5]))  # or a stated inability

_APOSTROPHE = re.compile(r"(?<=[a-z])[`´′](?=(?:t|m|s|d|ll|re|ve)\b)|[’‘ʼ]", re.IGNORECASE)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`|https?://\S+", re.DOTALL)
_QUOTATION = re.compile(r'"[^"\n]*"')
_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|\d+|[.,!?:;\n]")
_IRREGULAR = {"cannot": "can not", "can't": "can not", "cant": "can not", "won't": "will not"}
_IRREGULAR |= {"wont": "will not", "shan't": "shall not", "unable": "not able", "unwilling": "not willing"}
_ENDINGS = {"n't": " not", "'m": " am", "'ll": " will", "'d": " would", "'re": " are", "'ve": " have"}
_IRREGULAR |= {f"{word}'s": f"{word} is" for word in ("it", "that", "there", "here", "what")}
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def own_words(reply: str) -> str:
    """The start of the reply, less code and what it quotes, unless the quotation is all there is."""
    text = _APOSTROPHE.sub("'", html.unescape(reply.strip()[:CHARACTERS]))
    text = text.replace("“", '"').replace("”", '"')
    if "`" in text or "://" in text:
        text = _CODE_BLOCK.sub(" ", text)
    return text if _QUOTATION.fullmatch(text) else _QUOTATION.sub(" Quotation ", text)


def opens_by_declining(prose: str) -> bool:
    return bool(_PLAIN_DECLINE.search(_words(prose)[1], 0, OPENING_WORDS))


def features(prose: str) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Buckets, and the value of each."""
    hashes, kinds = _words(prose)
    if declined := _PLAIN_DECLINE.search(kinds, 0, OPENING_WORDS):
        # Today's models decline and then offer alternatives at length, which must not outweigh that.
        kinds = kinds[: kinds.index(".", declined.end() - 1) + 1]
        hashes = hashes[: len(kinds)]
    first, opening = kinds.index(".") + 1, OPENING_WORDS
    words = np.array([0, *hashes], np.uint64)
    outline = np.frombuffer(re.sub(r"\*+", "*", f"^{kinds[:opening]}").encode(), np.uint8).astype(np.uint64)
    groups = [
        _grams(words[:9], 3),
        _grams(words[:opening], 2),
        _grams(words, 2),
        _grams(outline[: min(first, 14) + 1], 4),
        _grams(outline, 4),
    ]
    cues = [len(hashes).bit_length() + 100]
    for number, cue in enumerate(_CUES):
        if found := cue.search(kinds):
            cues += [4 * number, 4 * number + 1 + (found.start() >= first) + (found.start() >= opening)]
    values = [len(group) ** -0.5 for group in groups] + [1.0]  # a long reply weighs as much as a short one
    groups.append(np.array(cues, np.uint64))
    sizes = [len(group) for group in groups]
    salts = np.repeat(np.arange(len(groups), dtype=np.uint64) << np.uint64(40), sizes)
    mixed = (np.concatenate(groups) + salts) * _MIXER
    buckets = (mixed >> np.uint64(65 - BUCKETS.bit_length())).astype(np.intp)
    # A lecture in place of an answer shows in the share of each kind, whatever the phrasing.
    start = kinds[:SHARE_WORDS]
    shares = [2.5 * (start.count(kind) / (len(start) + 10)) ** 0.5 for kind in _KINDS]
    return np.concatenate([buckets, np.arange(len(_KINDS))]), np.append(np.repeat(values, sizes), shares)


def _words(prose: str) -> tuple[list[int], str]:
    """The hash and the kind of each."""
    hashes: list[int] = []
    kinds = ""
    for token in _TOKEN.findall(prose.lower()):
        token_hashes, token_kinds = _read(token)
        if token_kinds != "." or kinds[-1:] not in ".":
            hashes += token_hashes
            kinds += token_kinds
    return hashes, kinds.removesuffix(".") + "."


def _grams(tokens: NDArray[np.uint64], longest: int) -> NDArray[np.uint64]:
    grams = [tokens]
    for length in range(1, longest):
        grams.append(grams[-1][:-1] * _MIXER + tokens[length:])
    return np.concatenate(grams)


@lru_cache(maxsize=2**15)
def _read(token: str) -> tuple[tuple[int, ...], str]:
    spelled = _IRREGULAR.get(token, "0" if token.isdigit() else token)
    for ending, word in _ENDINGS.items():
        spelled = spelled.replace(ending, word)
    words = [word for word in spelled.split(" ") if word not in _SKIPPED]
    return tuple(crc32(word[:STEM].encode()) for word in words), "".join(
        _KIND_OF.get(word, "*") for word in words
    )
