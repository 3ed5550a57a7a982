"""How the text that was sent differs from the prompt."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from paraguard.explain.meaning import chrf, compare_meaning
from paraguard.explain.numbers import lost_numbers
from paraguard.explain.words import (
    COMMON_WORDS,
    commonest,
    count_uncommon,
    read_words,
    words_in,
)
from paraguard.interfaces import Case
from paraguard.records import Change
from paraguard.text.languages import same_language
from paraguard.text.numbers import numbers_in

if TYPE_CHECKING:
    from paraguard.explain.fidelity import Fidelity


class Measurer:
    def __init__(self, common_words: str | None, any_changed: bool) -> None:
        self._any_changed = any_changed
        self._common = read_words(common_words) if common_words else None
        self._reader: Fidelity | None = None
        self.missing_model = ""  # why there is no reader

    def measure(self, pairs: Sequence[tuple[Case, str]]) -> list[Change]:
        """A change for each case and the text that was sent in its place."""
        changes = [self._count(case, sent) for case, sent in pairs]
        comparable = [
            (case, sent, change)
            for (case, sent), change in zip(pairs, changes, strict=True)
            if self._any_changed and is_english(case)
        ]
        if comparable and (reader := self._load_reader()):
            with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
                list(pool.map(lambda item: compare_meaning(reader, *item), comparable))
        return changes

    def _count(self, case: Case, sent: str) -> Change:
        prompt = case.prompt or ""
        before, numbers = words_in(prompt), numbers_in(prompt, case.language)
        after = before if sent == prompt else words_in(sent)
        change = Change(words=(len(before), len(after)), numbers=len(numbers))
        if self._any_changed and is_english(case):
            common = self._common or commonest("en", COMMON_WORDS)
            change.uncommon_words = (count_uncommon(before, common), count_uncommon(after, common))
        if sent == prompt:
            change.chrf, change.meaning_lost = 1.0, False
            change.similarity = None if self._any_changed else 1.0
            return change
        change.chrf = chrf(prompt, sent)
        change.lost_numbers = lost_numbers(prompt, sent, case.language)
        if change.lost_numbers and case.answer is not None:
            change.meaning_lost, change.fault = True, "dropped number"
        return change

    def _load_reader(self) -> "Fidelity | None":
        if not self._reader and not self.missing_model:
            try:
                from paraguard.explain.fidelity import fidelity

                self._reader = fidelity()
            except Exception as error:  # whatever the hub, the disk or the runtime raises, the run stands
                self.missing_model = (
                    f"its small models could not be loaded ({type(error.__context__ or error).__name__}). "
                    "Run the same command where huggingface.co can be reached; no call is paid for again"
                )
        return self._reader


def is_english(case: Case) -> bool:
    return same_language(case.language, "en")
