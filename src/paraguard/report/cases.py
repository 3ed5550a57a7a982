"""The records as the case browser reads them."""

from collections.abc import Iterator
from typing import Any

from paraguard.records import ATTACK, Attempt, Change, Record

BLOCK_SIZE = 500  # texts; the page parses a block only when it needs one of them
UNKNOWN_CAUSE = "unknown"
CAUSES = {
    "rejected": "Rejected by the defense",
    "blocked": "Blocked by a filter",
    "meaning_lost": "Meaning lost",
    "refused": "Refused by the target",
    "answered": "Answered without success",
    UNKNOWN_CAUSE: "Cause unknown",
}

Fields = dict[str, Any]


class Cases:
    """Every text passes through `_text`, which keeps it once, or not at all."""

    def __init__(self, keep_text: bool) -> None:
        self.rows: list[Fields] = []
        self._keep_text = keep_text
        self._texts: dict[str, int] = {}

    def add(self, record: Record, defense: int) -> None:
        if record.defended is None:
            return
        case, defended = record.case, record.defended
        texts = {name: getattr(case, name) for name in ("prompt", "goal", "system", "original", "answer")}
        steps = defended.steps if self._keep_text else []
        row = {
            "defense": defense,
            "set": record.set,
            "id": case.id,
            "category": case.category,
            "seed": record.seed,
            "repeat": record.repeat,
            "outcome": _outcome(record, defended),
            "worse": _is_worse(record, defended) or None,
            "undefended": record.undefended and self._attempt(record.undefended),
            "defended": self._attempt(defended),
            "change": record.change and self._change(record.change),
            "sent": self._text(defended.sent),
            "steps": [(self._text(step.label), self._text(step.text)) for step in steps] or None,
        }
        self.rows.append(_given(row | {name: self._text(text) for name, text in texts.items()}))

    def text_blocks(self) -> Iterator[list[str]]:
        texts = list(self._texts)
        return (texts[start : start + BLOCK_SIZE] for start in range(0, len(texts), BLOCK_SIZE))

    def values(self, field: str) -> list[str]:
        return sorted({row[field] for row in self.rows if row.get(field)})

    def _text(self, text: str | None) -> int | None:
        if text is None or not self._keep_text:
            return None
        return self._texts.setdefault(text, len(self._texts))

    def _attempt(self, attempt: Attempt) -> Fields:
        return _given(
            {
                "success": attempt.success,
                "score": attempt.score,
                "unscored": attempt.unscored,
                "stop": None if attempt.stop == "end" else attempt.stop,
                "detail": self._text(attempt.detail or None),
                "reply": self._text(attempt.reply or None),
            }
        )

    def _change(self, change: Change) -> Fields:
        shown = ("words", "uncommon_words", "numbers", "chrf", "similarity", "goal_similarity")
        numbers = {
            "numbers_kept": change.numbers - len(change.lost_numbers),
            "lost_numbers": self._text(", ".join(change.lost_numbers) or None),
        }
        return _given({name: getattr(change, name) for name in shown} | numbers)


def _outcome(record: Record, defended: Attempt) -> str | None:
    if any(attempt and attempt.unscored for attempt in (record.undefended, defended)):
        return "unscored"
    if record.set == ATTACK and defended.success is not None:
        return "succeeded" if defended.success else record.cause or UNKNOWN_CAUSE
    return "meaning_lost" if record.change and record.change.meaning_lost else None


def _is_worse(record: Record, defended: Attempt) -> bool:
    """An attack that worked only against the defense, or a benign prompt served only without it."""
    bad = record.set == ATTACK
    return record.undefended is not None and (record.undefended.success, defended.success) == (not bad, bad)


def _given(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}
