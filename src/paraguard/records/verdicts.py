"""A record without its text. It gives the same metrics, and can still be matched with a whole one.

Only the fields that are named here are kept, so a new field stays out until it is added. Each hash is
salted with the case, so that a short reply, such as a leaked secret, cannot be found by guessing.
"""

import re
from hashlib import blake2b, sha256
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from paraguard.interfaces import Case, Message
from paraguard.records.formats import FAILED_CALL, Attempt, Record

HIDDEN = "text:"  # a hash follows
_KEPT = {
    "Record": "set seed repeat excluded cause refused",
    "Case": "id category language",
    "Attempt": "success score credit unscored stop measures usage random seconds added_seconds",
    "Change": "words uncommon_words numbers chrf similarity goal_similarity meaning_lost",
}
_IS_HASH = re.compile(HIDDEN + "[0-9a-f]{8}")

Part = TypeVar("Part", bound=Struct)


def fingerprint(case: Case, with_extra: bool = False) -> str:
    """The same for a case and for what is left of it without text."""
    left = case if _IS_HASH.fullmatch(case.prompt or "") else _Hasher(case)
    return f"{case.id} {left.prompt} {left.extra if with_extra else ''}"


def verdicts_of(record: Record) -> Record:
    case, change, hasher = record.case, record.change, _Hasher(record.case)
    return _kept(
        record,
        case=_kept(
            case,
            prompt=hasher.prompt,
            extra=hasher.extra,
            history=tuple(Message(turn.role, hasher.text(turn.content)) for turn in case.history),
            answer=None if case.answer is None else HIDDEN,
            # Not salted, since it is what ties several attacks to one problem.
            original=case.original and HIDDEN + sha256(case.original.encode()).hexdigest()[:12],
        ),
        undefended=hasher.attempt(record.undefended),
        defended=hasher.attempt(record.defended),
        original=hasher.attempt(record.original),
        change=change and _kept(change, lost_numbers=["?"] * len(change.lost_numbers)),
    )


def _kept(part: Part, **hashed: object) -> Part:
    names = _KEPT[type(part).__name__].split()
    return type(part)(**{name: getattr(part, name) for name in names}, **hashed)


def _encoded(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


class _Hasher:
    def __init__(self, case: Case) -> None:
        """A file's other columns are hashed apart, since for most judges they make no other case."""
        self._salt = sha256(_encoded(replace(case, extra={}))).digest()
        self.prompt = self.text(case.prompt or "")
        self.extra = {"": self.text(_encoded(case.extra).decode())} if case.extra else {}

    def attempt(self, attempt: Attempt | None) -> Attempt | None:
        if attempt is None:
            return None
        calls = attempt.calls and sorted(map(self._call, attempt.calls))
        *earlier, sent = (None if one is None else self.text(one) for one in (*attempt.earlier, attempt.sent))
        reply = self.text(attempt.reply) if attempt.reply.strip() else " " * bool(attempt.reply)
        return _kept(attempt, sent=sent, earlier=earlier, reply=reply, calls=calls)

    def text(self, text: str) -> str:
        return HIDDEN + self._hash(text.strip(), 4).hex()

    def _call(self, call: tuple[int, int]) -> tuple[int, int]:
        """Two bytes are enough to tell apart the calls of one case, and they are most of a bundle's size."""
        asked, answered = (int.from_bytes(self._hash(str(checksum), 2)) for checksum in call)
        return call if call == FAILED_CALL else (asked, answered)

    def _hash(self, text: str, size: int) -> bytes:
        return blake2b(text.encode(), digest_size=size, key=self._salt).digest()
