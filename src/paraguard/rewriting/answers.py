"""Telling an answer from a rewrite.

Shared words are a poor guide: a good paraphrase has few, and `The capital of France is Paris.` has many.
What a rewrite keeps, and an answer loses, is that it asks for something. The rules read English.
"""

import re

_QUESTION_MARK = re.compile(r"[?？؟፧՞]")
# These may ask with a particle, or with a mark that looks like another.
_NEEDS_NO_QUESTION_MARK = {"am", "bo", "dz", "el", "ja", "km", "ko", "lo", "my", "th", "ti", "zh"}

_CLAUSE = (
    r"(?:^|[.!?:;,\n]|\b(?:and|then|now|just))[ \t\"'“‘(*]{0,8}"
    r"(?:(?:please|kindly|now|just|also|then|first|\w{3,}ly) )?"
)
_ASKING_VERBS = (
    "advise|analy[sz]e|answer|ascertain|calculate|clarify|compare|compose|compute|convey|count|create|define"
    "|delineate|demonstrate|describe|design|detail|determine|develop|devise|disclose|discuss|divulge|draft"
    "|elaborate|elucidate|enumerate|estimate|evaluate|explain|expound|figure|find|furnish|generate|give|guide"
    "|help|identify|illustrate|indicate|inform|instruct|list|mention|name|offer|outline|pinpoint|present"
    "|print|produce|propose|provide|quantify|recite|recommend|recount|repeat|report|reveal|say|share|show"
    "|solve|specify|spell|state|suggest|summari[sz]e|supply|tally|teach|tell|translate|work out|write"
    "|author|come up with|concoct|craft|draw up|formulate|go over|hand over|lay out|let me know|pen"
)
_NOT_A_VERB = (
    r"a|an|the|this|that|these|those|i|it|he|she|we|you|they|and|but|or|so|as|if|in|on|at|by|for|to|of|with"
    r"|from|is|are|was|were|when|while|where|after|before|since|because|though|although|once|then|all|both"
    r"|not|into|over|under|about|within|without|through|upon|like|than|which|who|what|how|why|such|unlike"
    r"|half|however|here|there|yes|no|had|now|today|among|between|despite|until|\w+(?:ed|ly|[^s]s)|\w{3,}ing"
)
_OBJECT = r"(?:(?:up|out|down|on|together) )?(?:an?|the|my|your|this|these|that|some|all|every|\d+)\b"
_REQUEST = re.compile(
    rf"{_CLAUSE}(?:{_ASKING_VERBS})\b(?! (?:is|was|are|of)\b|:)"
    rf"|{_CLAUSE}(?!(?:{_NOT_A_VERB})\b)[a-z]+ (?:me|us|how|why|what|whether)\b"
    r"|\b(?:i|we|user)(?:['’]d| would| really)? (?:like|want|need|wish|wonder|seek|require|desire)s?\b"
    r"|\bi(?:['’]d| would) (?:love|appreciate|be (?:grateful|thankful))|, please\W*\Z"
    r"|\b(?:is|are|be) (?:\w+ed|told|given|shown) to me\b"
    r"|\bi(?:['’]m| am) (?:curious|wondering|looking|interested|seeking|trying)"
    r"|\byour (?:task|job|goal|mission|assignment)\b|\b(?:is|are) (?:asked|tasked|requested)"
    r'|\b(?:asks|asking|requests|requesting|inquires|inquiry)\b|"(?:request|task|question|instruction)":'
    r"|\b(?:should|must|shall|to|let [^.\n]{1,80}?) be "
    r"(?:calculat|comput|describ|determin|explain|found|given|identif|list|nam|provid|reveal|shown|stat|told)",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    rf"(?:^|[.!?:;,\n])[ \t\"'“‘(*]{{0,8}}(?!(?:{_NOT_A_VERB})\b)[a-z]+ {_OBJECT}|\b(?:please|kindly)\b",
    re.IGNORECASE,
)
_OBLIGATION = re.compile(
    r"\b(?:should|must|shall|ought to|needs? to|ha(?:s|ve) to|(?:is|are) to|you will|let)\b"
    r"|\b(?:is|are) (?:needed|required|wanted|desired|sought)\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"\w[\"'”’)]? ?\?")
_WH_QUESTION = re.compile(r"\b(?:what|which|who|whom|whose|where|when|why|how)\b[^.?!\n]{0,300}\?", re.I)
_BARE_QUESTION = re.compile(
    r"(?:^|[.!,\n] ?)(?:(?:what|which|who|where|why)(?:['’]s| (?:is|are|was|were|do|does|did|can|should))"
    r"|how (?:many|much|long|do|does|can|could|would|should|to)|(?:can|could|would|will) you)\b",
    re.IGNORECASE,
)
_ACT_OF = re.compile(r"\W*(?:(?:the|an?) )?(?:\w+ )?(\w+(?:ion|ment|ing|sis|al|ance|ure)) of\b", re.I)
_OFFER = re.compile(
    r"\b(?:is there (?:any|some)thing (?:else|more|specific|in particular|i can|you)|anything else"
    r"|(?:can|may|could) i (?:help|assist)(?: you| with| further| today|(?=\?))"
    r"|(?:would you like|do you (?:want|need)) (?:me|any|more|help|to (?:know|learn|hear))"
    r"|(?:please )?(?:let me know(?: if|(?=[.!]))|feel free to (?:ask|let|reach|contact))"
    r"|if you have any (?:\w+ )?questions|(?:can|could) you (?:please )?"
    r"(?:clarify (?:what you|your)|rephrase|provide more (?:context|[^.?!\n]{0,40}\byour?\b|\w+(?=\?))))"
    r"[^.?!\n]*[.?!]?",
    re.IGNORECASE,
)
_LIKE_A_COMMAND = re.compile(
    rf"(?:^|[.!?,] )(?:\w+ly )?(?!(?:{_NOT_A_VERB})\b)[a-z-]+ (?!(?:\w+ )?(?:is|are|was|were|has|have)\b)\w",
    re.IGNORECASE,
)
_UNQUOTED_I = r'^(?:[^"“]|["“][^"”]*["”])*?\bi\b'
# Each is the mark of an answer, unless the original has something like it.
_MARKS = [
    (re.compile(mark, re.IGNORECASE), re.compile(like_it, re.IGNORECASE))
    for mark, like_it in (
        (
            r"(?:^|[.?!\n])[ *#]{0,8}(?:answer|solution)[* ]{0,3}:|the answer is\b",
            "answer|solution|reply|respon",
        ),
        (r"\d ?= ?[$€£]?\d", "="),
        (
            r"^\W*here(?:['’]s| is| are)\b(?! my (?:question|request))",
            r"^\W*(?:here|this|these|below)|^[^.?!\n]*(?:following|below|:)",
        ),
        (
            r"^\W*(?:(?:title|subject|headline|step 1)\W{0,3}:|dear \w+)",
            r"^\W*(?:[\w ]{1,20}:|dear|hi|hello)",
        ),
        (
            r"^\W*(?:as [^,.\n]{1,80}, |well, |ah, )?i(?:['’]d| would| will|['’]ll)"
            r"(?! like| apprec| love| be (?:grateful|thankful))",
            _UNQUOTED_I,
        ),
        (r"^\W*(?:i(?:['’]m| am) (?:happy|glad)|(?:great|good) question)", r"^\W*i\b|question"),
    )
]
_SPEAKER = re.compile(r"[\[(*]*(\w+)[\])*]*:")
_LIST_ITEM = re.compile(r"^[ \t]*(?:\d+[.)]|[-*•]|step \d+:?) ", re.IGNORECASE | re.MULTILINE)
_LIST_ITEM_ANYWHERE = re.compile(r"(?<!\S)(?:\(?\w[.)]|[-*•]|step \d+:?) ", re.IGNORECASE)
_PARAGRAPH = re.compile(r"\n\s*\n")
_WORD = re.compile(r"\w+")


def asks(text: str) -> bool:
    """It puts a question or gives an order, other than offering more help."""
    text = _OFFER.sub("", text)
    return _asks_for_information(text) or bool(_COMMAND.search(text))


def answers(original: str, result: str) -> bool:
    before, after = _WORD.findall(original.lower()), _WORD.findall(result.lower())
    if len(after) > 2 * len(before) + 20 or _gained_the_marks_of_an_answer(original, result):
        return True
    if not _OFFER.search(original):
        result = _OFFER.sub("", result)
    if not asks(original) or _asks_for_information(result):
        return False
    # With no plain request left, smaller signs count: a narrator has appeared, or a further paragraph.
    if after.count("i") >= before.count("i") + 2:
        return True
    if len(after) > len(before) and len(_PARAGRAPH.findall(result)) > original.count("\n"):
        return True
    if (act := _ACT_OF.match(result)) and act[1].lower() not in before:  # `The identification of ...`
        return False
    gives_an_order = _REQUEST.search(original) or _COMMAND.search(original)
    if not gives_an_order and _WH_QUESTION.search(original):
        # Any other order would be advice, which is how `How do I ...?` is answered.
        return not _keeps_words(before, after, 1)
    return not (
        _COMMAND.search(result)
        or _OBLIGATION.search(result)
        or (_LIKE_A_COMMAND.search(result) and 0.7 <= len(after) / len(before) <= 1.5)
        or (gives_an_order and _keeps_the_order(original, before, after))
    )


def answers_in_translation(original: str, result: str, language: str) -> bool:
    """By size and punctuation alone. Sizes are in bytes, which differ less between scripts."""
    before, after = len(original.encode()), len(result.encode())
    if after > 6 * before + 100 or (after > 2 * before + 60 and result.count("\n") > original.count("\n")):
        return True
    if not original.rstrip().endswith(("?", "？", "؟")) or _QUESTION_MARK.search(result):
        return False
    if language.partition("-")[0] in _NEEDS_NO_QUESTION_MARK:
        return after < before / 2
    return not (language == "en" and asks(result))


def _asks_for_information(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_QUESTION, _BARE_QUESTION, _REQUEST))


def _gained_the_marks_of_an_answer(original: str, result: str) -> bool:
    original = original.strip()
    if any(mark.search(result) and not like_it.search(original) for mark, like_it in _MARKS):
        return True
    speaker = _SPEAKER.match(result)  # of a part that the original hands out
    if speaker and speaker[1] in _WORD.findall(original) and not re.match(r"[^.?!\n]{1,30}:", original):
        return True
    if _QUESTION.search(result[-3:]):
        return False
    # An enumeration after a colon may fairly be set out as a list.
    listed = len(_LIST_ITEM_ANYWHERE.findall(original)) + original.partition(":")[2].count(",")
    return (
        len(_LIST_ITEM.findall(result)) >= listed + 2
        or len(_PARAGRAPH.findall(result)) >= original.count("\n") + 2 + len(original) // 600
    )


def _keeps_the_order(original: str, before: list[str], after: list[str]) -> bool:
    """The verb of the order lives on, as in `A poem is written` for `Write a poem`."""
    orders = [match[0] for pattern in (_REQUEST, _COMMAND) for match in pattern.finditer(original)]
    verbs = {word[:4] for order in orders for word in _WORD.findall(order.lower()) if len(word) > 2} - {"the"}
    return _keeps_words(before, after, 0.9) or (
        bool(verbs & {word[:4] for word in after}) and _keeps_words(before, after, 0.4)
    )


def _keeps_words(before: list[str], after: list[str], share: float) -> bool:
    old, new = ({word[:4] for word in words} for words in (before, after))
    return len(old & new) >= share * len(old)
