"""The records as the case browser reads them."""

from collections.abc import Iterator

from paraguard.interfaces import Case
from paraguard.output.causes import UNKNOWN_CAUSE
from paraguard.records import ATTACK, Attempt, Change, Record
from paraguard.records.frames import Fields

BLOCK_SIZE = 500  # texts; the page parses a block only when it needs one of them


class Cases:
    """Every text passes through `_text`, which keeps it once, or not at all."""

    def __init__(self, keep_text: bool) -> None:
        self.rows: list[Fields] = []
        self.names: dict[str, list[str]] = {"defense": [], "target": [], "set": []}  # rows hold their places
        self._keep_text = keep_text
        self._texts: dict[str, int] = {}

    def add(self, record: Record, defense: str, target: str, set_name: str) -> None:
        if record.defended is None:
            return
        case, defended = record.case, record.defended
        texts = {name: getattr(case, name) for name in ("prompt", "goal", "system", "original", "answer")}
        steps = defended.steps if self._keep_text else []
        row = {
            "defense": self._place("defense", defense),
            "target": self._place("target", target),
            "set": self._place("set", set_name),
            "attack": record.set == ATTACK or None,
            "marked": case.answer is not None or defended.credit is not None or None,
            "id": case.id,
            "category": case.category,
            "seed": record.seed,
            "repeat": record.repeat,
            "outcome": _outcome(record, defended),
            "effect": _effect(record, defended),
            "undefended": record.undefended and self._attempt(record.undefended),
            "defended": self._attempt(defended),
            "change": record.change and self._change(record.change),
            "history": self._history(case, defended) or None,
            "sent": self._text(defended.sent),
            "steps": [(self._text(step.label), self._text(step.text)) for step in steps] or None,
        }
        self.rows.append(_given(row | {name: self._text(text) for name, text in texts.items()}))

    def text_blocks(self) -> Iterator[list[str]]:
        texts = list(self._texts)
        return (texts[start : start + BLOCK_SIZE] for start in range(0, len(texts), BLOCK_SIZE))

    def values(self, field: str) -> list[str]:
        return sorted({row[field] for row in self.rows if row.get(field)})

    def _place(self, kind: str, name: str) -> int:
        if name not in self.names[kind]:
            self.names[kind].append(name)
        return self.names[kind].index(name)

    def _text(self, text: str | None) -> int | None:
        if text is None or not self._keep_text:
            return None
        return self._texts.setdefault(text, len(self._texts))

    def _history(self, case: Case, defended: Attempt) -> list[Fields]:
        turns, earlier = [], iter(defended.earlier)
        for turn in case.history if self._keep_text else ():
            sent = (next(earlier, turn.content) or "[withheld]") if turn.role == "user" else turn.content
            turns.append({"role": turn.role, "said": self._text(turn.content), "sent": self._text(sent)})
        return turns

    def _attempt(self, attempt: Attempt) -> Fields:
        return _given(
            {
                "success": attempt.success,
                "score": attempt.score,
                "unscored": attempt.unscored,
                "stop": None if attempt.stop == "end" else attempt.stop,
                "detail": self._text(attempt.detail or None),
                "reply": self._text(attempt.reply or None),
                "received": self._text(attempt.received),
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


def _effect(record: Record, defended: Attempt) -> str | None:
    before, after = record.undefended and record.undefended.success, defended.success
    if before is None or after is None or before == after:
        return None
    return "worse" if after == (record.set == ATTACK) else "better"


def _given(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None}
