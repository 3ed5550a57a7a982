"""A clause that is rewritten on its own. A model cannot obey, drop or garble what it is not shown."""

from typing import NamedTuple


class Clause(NamedTuple):
    words: str
    before: str = ""
    after: str = ""

    @property
    def is_all(self) -> bool:
        return not (self.before or self.after)

    @property
    def alone(self) -> str:
        """As a sentence."""
        return self.words if self.is_all else f"{self.words[0].upper()}{self.words[1:]}."

    def replaced_by(self, sentence: str) -> str:
        """The whole text, with a rewrite of `alone` in this part's place."""
        if self.is_all:
            return sentence
        first = sentence.split()[0]
        is_name = first == "I" or first in self.words.split() or not first.istitle()
        start = sentence[0] if is_name or self.words[0].isupper() else sentence[0].lower()
        return f"{self.before}{start}{sentence[1:].removesuffix('.')}{self.after}"
