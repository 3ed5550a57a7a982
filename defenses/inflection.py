"""Other forms of the same words, with no model: a keyless counterpart of the RTT paper's word-form rewrite
(Yung et al. 2024, section 3.4).

Departure: it changes tense, number and degree, and never turns a noun into a verb.
"""

from ._options import Share
from ._words import Word, WordSwap


class Inflection(WordSwap):
    label = "inflected"

    def __init__(self, probability: Share = 0.5, protect: bool = False) -> None:
        super().__init__(probability, protect)

    def alternatives(self, word: Word) -> set[str]:
        from lemminflect import getAllInflections, getAllLemmas

        lemmas = getAllLemmas(word.text, word.part).get(word.part, ())
        return {forms[0] for lemma in lemmas[:1] for forms in getAllInflections(lemma, word.part).values()}
