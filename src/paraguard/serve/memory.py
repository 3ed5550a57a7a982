"""The rewrite that each recent turn had. It lives in memory only, under a hash of the turn."""

from collections import OrderedDict

from paraguard.text.digest import digest

MOST_BYTES = 32 * 2**20
MOST_TURNS = 10_000


class Rewrites:
    def __init__(self) -> None:
        self._recent: OrderedDict[str, bytes | None] = OrderedDict()  # None: sent unchanged
        self._bytes = 0

    def recall(self, text: str, answer: str) -> str | None:
        for key in _keys(text, answer):
            if key in self._recent:
                self._recent.move_to_end(key)
                rewrite = self._recent[key]
                return text if rewrite is None else rewrite.decode()
        return None

    def keep(self, text: str, answer: str, sent: str) -> None:
        rewrite = None if sent == text else sent.encode()
        for key in _keys(text, answer):
            if key in self._recent:
                self._bytes -= len(self._recent.pop(key) or b"")
            self._recent[key] = rewrite
            self._bytes += len(rewrite or b"")
        while self._bytes > MOST_BYTES or len(self._recent) > 2 * MOST_TURNS:
            self._bytes -= len(self._recent.popitem(last=False)[1] or b"")


def _keys(text: str, answer: str) -> tuple[str, str]:
    """The answer tells apart two conversations that said the same, unless the client has edited it."""
    return digest((text, answer.strip())), digest(text)
