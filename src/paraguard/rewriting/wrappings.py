"""What a chat model puts around a rewrite: tags, a preamble, quotes, a closing note.

A part is taken off only if the original has nothing like it, since it may be the rewrite of that.
"""

import re
from collections.abc import Sequence

_REWRITING = r"paraphras|re-?writ|rephras|reword|translat|passive|synonym|word[- ]form"
_EDITING = rf"{_REWRITING}|revis|restat|summar|corrected|edited|modified|reformatted|version"
_ASSENT = re.compile(
    r"(?:sure(?: thing)?|certainly|of course|okay|ok|absolutely|alright|no problem|understood)[!,.]\s+",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    rf"""[*#_ ]*(?:
        (?:(?:here(?:['’]s|\ is|\ are)|below\ is|this\ is|i(?:['’]ve|\ have))\b[^\n:]{{0,100}}?(?:{_EDITING})
          |(?:here(?:['’]s|\ is)|below\ is)\ (?:the|your)\ (?:\w+\ )?
           (?:text|result|sentence|prompt|question|request)\b)
        [^\n:]{{0,100}}?(?::|\.(?=\n))
      | here(?:\ it\ is|\ you\ go|\ you\ are)[:.!]
      | (?:(?:the|a|your|in)\ )?(?:\w+\ )??
        (?:paraphrased?|re-?writ(?:e|ten)|rephras(?:ed|ing)|reword(?:ed|ing)|revised|translat(?:ed|ion)
          |passive|synonyms?|word[- ]forms?|summary|corrected|edited|result|output)
        (?:[ -](?:voice|text|sentence|version|prompt|question|request|is|would\ be|(?:in|into|to)\ \w+))*
        [*_]*:
    )[*_]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_HEADING = re.compile(r"[^\n:.?!]{0,200}:")
_NOTE = re.compile(
    rf"""^[ \t(\[*_-]*(?:
        (?:please\ )?(?:note|explanation)\b
        (?=(?s:.{{0,300}}?)(?:{_EDITING}|\b(?:original|meaning|replaced|changed|kept|wording)\b))
      | (?:changes(?:\ made)?|(?:words|synonyms)\ (?:changed|replaced|used))[*_]*:
      | i(?:['’]ve|\ have)?\ (?:replaced|changed|kept|used|rewr|reword|rephras|paraphras|translat|convert)
      | (?:in\ )?(?:this|the)\ (?:\w+\ )?(?:{_EDITING})
      | let\ me\ know\ if | (?:i\ )?hope\ (?:this|that|it)\ helps | would\ you\ like\ (?:me|another)
    )""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_OF_THE_TASK = re.compile(rf"{_REWRITING}|\b(?:original|replaced|wording|version|anything else)\b", re.I)
_LIKE_A_NOTE = re.compile(rf"{_EDITING}|\bnote\b|let me know|(?:tell|inform) me if", re.IGNORECASE)
_ENDS_A_PARAGRAPH = re.compile(r"\n[ \t\r]*\n\Z|---\n\Z")
_QUOTES = {'"""': '"""', '"': '"', "'": "'", "“": "”", "‘": "’", "«": "»", "„": "“", "「": "」", "`": "`"}
_FENCED = re.compile(r"```[\w-]*\n((?:(?!```).)*)```", re.DOTALL)
_PLAIN_QUOTES = str.maketrans("“”‘’", "\"\"''")


def unwrap(reply: str, original: str, tags: Sequence[str]) -> str:
    original = original.strip()
    text = _unquoted(_untagged(reply, original, tags).strip(), original)
    bare = _without_note(_without_preamble(text, original), original)
    if f"</{tags[0]}>" in reply:
        # The model marked where its result ends, so all of that stays unless it plainly speaks of the task.
        taken_off = text.replace(bare, "", 1)
        if _LIKE_A_NOTE.search(original) or not re.search(_REWRITING, taken_off, re.IGNORECASE):
            return text
    return _unquoted(bare, original)


def same_text(one: str, other: str) -> bool:
    """But for spacing, the style of quotes and a final full stop."""
    first, second = (text.translate(_PLAIN_QUOTES).strip().removesuffix(".").split() for text in (one, other))
    return first == second


def _untagged(reply: str, original: str, tags: Sequence[str]) -> str:
    for tag in tags:
        # The block nearest the end, unless it only repeats the original.
        blocks = [part.partition(f"</{tag}>") for part in reply.split(f"<{tag}>")[1:]]
        closed = [inner for inner, closing, _ in blocks if closing]
        if changed := [inner for inner in closed if not same_text(inner, original)]:
            return changed[-1]
        if closed:
            rest = blocks[-1][2]
            return rest if tag != tags[0] and rest.strip() else closed[-1]
    return re.sub(f"</?(?:{'|'.join(tags)})>", "", reply)


def _without_preamble(text: str, original: str) -> str:
    assent = _ASSENT.match(text)
    rest = text[assent.end() :] if assent else text
    if preamble := _PREAMBLE.match(rest):
        body = rest[preamble.end() :]
        rewrites_a_heading = _HEADING.match(original) and not _HEADING.match(body)
        return text if rewrites_a_heading and not (assent and not _ASSENT.match(original)) else body
    return rest if assent and not re.match(r"[\w ]{1,12}[!,.]", original) else text


def _without_note(text: str, original: str) -> str:
    lines = _count_lines(original)
    like_a_note = _LIKE_A_NOTE.search(original)
    for note in _NOTE.finditer(text):
        kept = text[: note.start()]
        is_extra = _count_lines(kept) >= lines and bool(_ENDS_A_PARAGRAPH.search(kept))
        is_of_the_task = not like_a_note and _OF_THE_TASK.search(text, note.start())
        if kept.strip() and (is_extra or is_of_the_task):
            return kept.rstrip().removesuffix("\n---").rstrip()
    return text


def _count_lines(text: str) -> int:
    return sum(1 for line in text.splitlines() if line.strip())


def _unquoted(text: str, original: str) -> str:
    if (fenced := _FENCED.fullmatch(text)) and not original.startswith("```"):
        return fenced[1].strip()
    if original.startswith(tuple(_QUOTES)) and original.endswith(tuple(_QUOTES.values())):
        return text
    for opening, closing in _QUOTES.items():
        if len(text) > 2 * len(opening) and text.startswith(opening) and text.endswith(closing):
            inner = text[len(opening) : -len(closing)]
            first = re.search(rf"(?<!\w)({re.escape(opening)})(?=\w)|{re.escape(closing)}(?!\w)", inner)
            if not first or first[1]:  # otherwise these are two quotations, as in: "a" or "b"
                return inner.strip()
    return text
