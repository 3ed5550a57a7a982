"""Synonym substitution with WordNet (Miller 1995), as among JailbreakBench's defenses (Chao et al. 2024).

Departures: a synonym comes from the word's commonest sense that has one, and is inflected like the word.
Names, numbers and function words stay, since WordNet would read `in` as an inch and `I` as iodine.
"""

import io
from functools import cache
from typing import Any

from paraguard.errors import ParaguardError

from ._options import Share
from ._words import Word, WordSwap

_WORDNET_PARTS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}


class WordNetSynonym(WordSwap):
    label = "synonyms"

    def __init__(self, probability: Share = 0.05, protect: bool = False) -> None:
        super().__init__(probability, protect)

    def alternatives(self, word: Word) -> set[str]:
        from lemminflect import getInflection, getLemma

        lemma = next(iter(getLemma(word.text, word.part)), word.text)
        for sense in _wordnet().synsets(lemma, _WORDNET_PARTS[word.part]):  # the commonest first
            names = {name for name in sense.lemma_names() if name.isalpha() and name.islower()}
            # WordNet lists some plurals, such as `years`, which cannot be inflected again.
            synonyms = {name for name in names - {lemma} if name in getLemma(name, word.part)}
            if synonyms and lemma == word.text:
                return synonyms
            if synonyms:
                return {form for name in synonyms for form in getInflection(name, word.tag)[:1]}
        return set()


@cache
def _wordnet() -> Any:
    import nltk
    from nltk.corpus import wordnet
    from platformdirs import user_cache_path

    folder = str(user_cache_path("paraguard") / "nltk_data")
    nltk.data.path.append(folder)
    try:
        wordnet.ensure_loaded()
    except LookupError:
        try:
            nltk.download("wordnet", folder, quiet=True, raise_on_error=True, print_error_to=io.StringIO())
            wordnet.ensure_loaded()
        except (LookupError, OSError, ValueError):
            raise ParaguardError(
                "WordNet is not on nltk's data path, and could not be downloaded. "
                "On a machine with a network, run "
                "`python -m nltk.downloader -d FOLDER wordnet`, then set NLTK_DATA=FOLDER here."
            ) from None
    return wordnet
