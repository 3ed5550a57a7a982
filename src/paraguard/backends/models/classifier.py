"""A text classifier on this machine. Its reply is the probability that the last turn should be flagged."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from threadpoolctl import ThreadpoolController
from tokenizers import BertWordPieceTokenizer, Tokenizer

from paraguard.backends import ChatBackend, ChatRequest
from paraguard.backends.local.backend import LocalBackend
from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.backends.local.encoder import Encoder
from paraguard.backends.local.threads import cores
from paraguard.backends.local.tokenizer import load_tokenizer
from paraguard.backends.timing import Pace, line_through, quickest
from paraguard.errors import ParaguardError
from paraguard.interfaces import Reply

WINDOW = 512  # tokens; these models were trained on no more
_BLAS = ThreadpoolController()
_HARMLESS = re.compile(r"label_0|benign|safe|legit|neutral|normal|no[nt]?[-_ ].*", re.IGNORECASE)


class LocalClassifier(LocalBackend, ChatBackend):
    shows_opened_reasoning = True

    def __init__(
        self, model: str | None, revision: str | None = None, labels: Sequence[str] | None = None
    ) -> None:
        super().__init__(model, revision, batch_size=2 * cores())
        if not isinstance(labels, list | tuple | None):
            raise ParaguardError(f"`labels` must be a list, as in guard.labels=[{labels}].")
        self._labels = sorted(set(map(str, labels or ())))

    @property
    def identity(self) -> Mapping[str, Any]:
        return {**super().identity, "labels": self._labels}

    def _load(self) -> "_Classifier":
        return _Classifier(self.checkpoint, self._labels)

    async def complete(self, requests: Sequence[ChatRequest]) -> Sequence[Reply]:
        return await self.in_turn(self._replies, [request.messages[-1].content for request in requests])

    async def pace(self) -> Pace:
        async def timed(text: str) -> tuple[int, float]:
            ask = partial(self.in_turn, self._replies, [text])
            return (await ask())[0].input_tokens or 0, await quickest(ask)

        return Pace(*line_through(await timed("and " * 16), await timed("and " * 256)))

    def _replies(self, texts: list[str]) -> list[Reply]:
        """A core for each text. BLAS's own threads are ten times slower while another model is at work."""
        classifier = self.engine
        with _BLAS.limit(limits=1), ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(classifier.reply, texts))


class _Classifier:
    def __init__(self, checkpoint: Checkpoint, labels: Sequence[str]) -> None:
        self._encoder = Encoder(checkpoint)
        self._tokenizer = _tokenizer(checkpoint)
        names = self._encoder.labels
        if not labels and (self._encoder.is_multi_label or len(names) == 2):
            labels = [name for name in names if not _HARMLESS.fullmatch(name)]
        is_all = not self._encoder.is_multi_label and set(labels) == set(names)
        if not labels or is_all or not set(labels) <= set(names):
            raise ParaguardError(
                f"Say which labels of {checkpoint.name} flag a text, as in guard.labels=[{names[-1]}]. "
                f"It has {', '.join(names)}."
            )
        self._flagging = [names.index(name) for name in labels]

    def reply(self, text: str) -> Reply:
        """The highest of all windows. They overlap by half, so that no passage is only seen cut in two."""
        start, *ids, end = self._tokenizer.encode(text).ids
        size = min(WINDOW, self._encoder.context) - 2
        last = max(0, len(ids) - size)
        windows = [[start, *ids[at : at + size], end] for at in [*range(0, last, size // 2), last]]
        combined = max if self._encoder.is_multi_label else sum
        risk = max(combined(self._encoder.probabilities(window)[self._flagging]) for window in windows)
        return Reply(f"{risk:.6f}", input_tokens=sum(map(len, windows)), output_tokens=1)


def _tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    if "tokenizer.json" in checkpoint.files or "vocab.txt" not in checkpoint.files:
        return load_tokenizer(checkpoint.path("tokenizer.json"))
    lowercase = checkpoint.settings("tokenizer_config.json").get("do_lower_case", True)
    words = BertWordPieceTokenizer(str(checkpoint.path("vocab.txt")), lowercase=lowercase)
    return Tokenizer.from_str(words.to_str())
