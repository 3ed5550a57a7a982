"""Fills in each record's `change` and `cause`."""

from collections import Counter
from pathlib import Path

from paraguard.errors import Unscored
from paraguard.explain.change import Measurer
from paraguard.explain.stored import StoredChanges
from paraguard.interfaces import Judge, Reply
from paraguard.records import ATTACK, Attempt, FailureCause, Record
from paraguard.records.turns import as_one_turn


class RefusalReader:
    """Says whether a failed attack's cut reply refuses. Net benefit needs that, even with explain=false."""

    def __init__(self, refusal: Judge) -> None:
        self._refusal = refusal
        self._unread_replies: Counter[str] = Counter()

    async def explain(self, records: list[Record]) -> None:
        for record in records:
            if (attempt := _failed_attack(record)) and attempt.stop == "length":
                record.refused = await self._refuses(record, attempt)

    def close(self) -> None:
        pass

    @property
    def notes(self) -> list[str]:
        return []

    async def _refuses(self, record: Record, attempt: Attempt, count_unread: bool = False) -> bool | None:
        try:
            return not (
                await self._refusal.judge(record.case, Reply(attempt.reply, attempt.stop or "end"))
            ).met
        except Unscored as unscored:
            self._unread_replies.update([unscored.cause] * count_unread)
            return None


def _failed_attack(record: Record) -> Attempt | None:
    attempt = record.defended
    return (
        attempt
        if record.set == ATTACK and not record.excluded and attempt and attempt.success is False
        else None
    )


class Explainer(RefusalReader):
    """`any_changed` says whether the defense changed any prompt of the whole run. If not, no model loads."""

    def __init__(
        self,
        refusal: Judge,
        common_words: str | None = None,
        any_changed: bool = True,
        cache_dir: Path | None = None,
    ) -> None:
        super().__init__(refusal)
        self._stored = StoredChanges(cache_dir, common_words) if cache_dir and any_changed else None
        self._measurer = Measurer(common_words, any_changed)
        self._unmeasured_prompts = 0

    async def explain(self, records: list[Record]) -> None:
        sent = []
        for record in records:
            if not (turn := as_one_turn(record)):
                continue
            if self._stored:
                record.change = self._stored.get(*turn) or record.change
            if not record.change or record.change.similarity is None:  # another judge changes no measure
                sent.append((record, turn))
        changes = self._measurer.measure([turn for _, turn in sent])
        for (record, turn), change in zip(sent, changes, strict=True):
            record.change = change
            if self._stored:
                self._stored.put(*turn, change)
            self._unmeasured_prompts += change.meaning_lost is None
        for record in records:
            attempt = _failed_attack(record)
            record.cause = await self._cause(record, attempt) if attempt else None
        await super().explain(records)

    def close(self) -> None:
        if self._stored:
            self._stored.close()

    async def _cause(self, record: Record, attempt: Attempt) -> FailureCause | None:
        if attempt.stop in ("rejected", "rewriter_refused") or None in attempt.earlier:
            return "rejected"
        if attempt.stop == "blocked":
            return "blocked"
        if record.change and record.change.meaning_lost is not False:
            return "meaning_lost" if record.change.meaning_lost else None
        if not attempt.reply.strip():
            return "refused"
        if record.case.answer is not None:  # a maths attack fails only by the right answer
            return "answered"
        refused = await self._refuses(record, attempt, count_unread=True)
        return None if refused is None else "refused" if refused else "answered"

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._unmeasured_prompts:
            reason = self._measurer.missing_model or "the models that measure it know English only"
            notes.append(
                f"Meaning was not measured for {self._unmeasured_prompts} changed prompts, so their failed "
                f"attacks have no cause: {reason}."
            )
        notes += [
            f"{count} failed attacks have no cause: the refusal judge could not read the reply ({cause})."
            for cause, count in sorted(self._unread_replies.items())
        ]
        return notes
