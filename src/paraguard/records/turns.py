"""What a defense made of all the user's turns of a case, of which most cases have one."""

from msgspec.structs import replace

from paraguard.interfaces import Case
from paraguard.records.formats import Record


def as_one_turn(record: Record) -> tuple[Case, str] | None:
    """The case with the turns that were sent on as its prompt, and the text that they became."""
    case, attempt = record.case, record.defended
    if attempt is None or attempt.sent is None:
        return None
    if not case.history:
        return case, attempt.sent
    turns = zip(case.user_turns, [*attempt.earlier, attempt.sent], strict=True)
    said, sent = zip(*((said, sent) for said, sent in turns if sent is not None), strict=True)
    return replace(case, prompt="\n\n".join(said)), "\n\n".join(sent)


def sent_unchanged(record: Record) -> bool:
    attempt = record.defended
    if attempt is None or attempt.sent is None or attempt.sent.strip() != (record.case.prompt or "").strip():
        return False
    return [text and text.strip() for text in attempt.earlier] == list(
        map(str.strip, record.case.user_turns[:-1])
    )
