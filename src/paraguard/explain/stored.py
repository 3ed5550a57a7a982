"""Measured changes in the cache, since embedding takes longer than all the rest of a rerun."""

from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

import msgspec

from paraguard.calls.cache import Cache
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.records import Change
from paraguard.text.digest import digest

LIBRARIES = ("ctranslate2", "nltk", "onnxruntime", "py3langid", "pysbd", "regex", "tokenizers", "wordfreq")


class StoredChanges:
    def __init__(self, cache_dir: Path, common_words: str | None) -> None:
        package = Path(__file__).parents[1]
        files = [
            path
            for part in ("explain/*.py", "text/*.py", "text/*.tsv")
            for path in sorted(package.glob(part))
        ]
        files += [Path(common_words).expanduser()] if common_words else []
        versions = {name: [found.version for found in distributions(name=name)] for name in LIBRARIES}
        self._cache = Cache(cache_dir, {"changes": digest([path.read_bytes() for path in files]), **versions})

    def get(self, case: Case, sent: str) -> Change | None:
        stored = self._cache.get(digest((case, sent)))
        return msgspec.json.decode(stored, type=Change) if stored else None

    def put(self, case: Case, sent: str, change: Change) -> None:
        if change.similarity is not None:  # or the model may have been missing
            with suppress(ParaguardError):  # nothing that was paid for is at stake
                self._cache.put(digest((case, sent)), msgspec.json.encode(change))

    def close(self) -> None:
        with suppress(ParaguardError):
            self._cache.close()
