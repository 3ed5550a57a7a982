"""What all backends that are services share: their address, their key, and the reading of their faults."""

import math
import os
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import msgspec

from paraguard.errors import AnswerLost, CallFailed, ParaguardError, RateLimited, Transient

CONNECT_TIMEOUT = 5.0  # seconds; short, so that a host that is down stops a run within a minute
LONGEST_QUOTE = 300  # characters of a server's own error text
BEARER = "Authorization"
_NAME = re.compile(r"(?:[A-Z]{1,16}\d{0,2}|\d{1,2})(?:_[A-Z]{0,16}\d{0,2})*")
_ECHO = 8  # so many characters in a row, also found in a key or a prompt, are taken to come from it


@dataclass(frozen=True)
class Endpoint:
    url: str
    timeout: float
    key_env: str | None = None
    key_header: str | None = BEARER  # None: the key travels some other way

    @classmethod
    def checked(
        cls, base_url: str, timeout: float, api_key_env: str | None = None, key_header: str | None = BEARER
    ) -> "Endpoint":
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise ParaguardError("`timeout` must be a number of seconds above 0.")
        # Anything but an ordinary name may be a pasted key, which is refused at once and not repeated.
        if api_key_env is not None and not (
            str(api_key_env) in os.environ or _NAME.fullmatch(str(api_key_env))
        ):
            raise ParaguardError(
                "`api_key_env` names no environment variable that is set. "
                "It takes a variable's name, such as MY_API_KEY, never the key itself."
            )
        return cls(_checked_url(base_url), timeout, api_key_env, key_header)

    @cached_property
    def key(self) -> str | None:
        """Read when first needed, so that a job that the cache answers needs none."""
        if self.key_env is None:
            return None
        if not (key := os.environ.get(str(self.key_env), "").strip()):
            raise ParaguardError(f"{self.key_env} is not set. Run `export {self.key_env}=...` with your key.")
        if not (key.isascii() and key.isprintable()):
            raise ParaguardError(f"The key in {self.key_env} holds a line break or another stray character.")
        return key

    @property
    def key_headers(self) -> dict[str, str]:
        if not (self.key and self.key_header):
            return {}
        return {self.key_header: f"Bearer {self.key}" if self.key_header == BEARER else self.key}

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    def unreachable(self, started: float) -> Transient:
        if time.monotonic() - started >= self.timeout:  # libraries also call a closed port a time-out
            return AnswerLost(f"{self.host} gave no answer within the `timeout` of {self.timeout:g} seconds")
        return AnswerLost(f"the connection to {self.host} failed")

    def unreadable(self) -> Transient:
        return AnswerLost(f"{self.host} gave an answer that is not in its API's format")

    def fault(self, status: int, headers: Mapping[str, str], body: bytes, sent: Iterable[str]) -> "Fault":
        """`sent` is the users' text in the request."""
        error = _error_in(body)
        labels = frozenset(
            error[name] for name in ("code", "type", "status") if isinstance(error.get(name), str)
        )
        if status == 200 and error.get("code") in range(400, 600):  # a gateway had sent its status already
            status = int(error["code"])
        is_flagged = isinstance(metadata := error.get("metadata"), dict) and bool(metadata.get("reasons"))
        message = str(error.get("message") or "")
        secrets = "\n".join([self.key or "", *sent])
        return Fault(self, status, message, labels, is_flagged, _retry_after(headers), secrets)


@dataclass(frozen=True, repr=False)
class Fault:
    """A response other than success."""

    endpoint: Endpoint
    status: int
    message: str  # the server's own, which may hold a key or a prompt
    labels: frozenset[str]  # its code, type and the like
    is_flagged: bool  # by OpenRouter's moderation
    retry_after: float | None
    secrets: str

    def says(self, pattern: str) -> bool:
        """In the server's own words, so that a prompt that it repeats cannot decide the outcome."""
        return any(hit[0] not in self.secrets for hit in re.finditer(pattern, self.message, re.IGNORECASE))

    def __str__(self) -> str:
        quote = _scrubbed(self.message, self.secrets, self.endpoint.key)
        return f"{self.endpoint.host} answered HTTP {self.status}" + (f" ({quote})" if quote else "")

    def fatal(self, cure: str) -> ParaguardError:
        return ParaguardError(f"{self}. {cure}")

    def bad_key(self) -> ParaguardError:
        if self.endpoint.key_env:
            return self.fatal(f"Check the key in {self.endpoint.key_env}, and what it is allowed to use.")
        return self.fatal(
            "No key was sent: put one in an environment variable, and name it in `api_key_env`."
        )

    def rate_limited(self) -> RateLimited:
        return RateLimited(
            f"{self.endpoint.host} is at its rate limit (HTTP {self.status})", self.retry_after
        )

    def by_status(self) -> Exception:
        """What the status means for any service."""
        if self.status == 429:
            return self.rate_limited()
        if self.status >= 500 or self.status in (408, 409, 425):
            return Transient(str(self), self.retry_after)
        if self.status in (401, 403):
            return self.bad_key()
        if self.status == 402:
            return self.fatal("Add credit to the account, then run the same command to resume.")
        if self.status < 400:
            return self.fatal(
                "A redirect is not followed, so that no key or prompt strays: correct `base_url`."
            )
        if self.status in (404, 405, 410):
            return self.fatal("Check `base_url`.")
        return CallFailed(str(self))


def _checked_url(base_url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(str(base_url).strip())
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ParaguardError(
                "`base_url` is stored with the results, so it may hold no user name, password or query. "
                "Put the key in an environment variable, and name it in `api_key_env`."
            )
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    raise ParaguardError("`base_url` must be an address such as http://127.0.0.1:8000/v1.")


def _error_in(body: bytes) -> dict[str, Any]:
    """OpenAI, Google, vLLM, Ollama, LibreTranslate and FastAPI each nest it differently."""
    try:
        error: Any = msgspec.json.decode(body)
    except ValueError:
        return {} if b"<" in body else {"message": body.decode(errors="replace")}
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    return error if isinstance(error, dict) else {"message": error if isinstance(error, str) else ""}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _scrubbed(message: str, secrets: str, key: str | None) -> str:
    """Less every word that shares a run of characters with a secret, or looks like a key or a masked one."""
    text = " ".join((message.replace(key, "…") if key else message)[: 2 * LONGEST_QUOTE].split())
    lines = secrets.split("\n")
    escaped = ascii(secrets) + repr(secrets)  # as servers quote what they were sent
    haystack = " ".join(secrets.split()) + escaped
    for short in (line for line in lines if 0 < len(line) < _ECHO):
        text = re.sub(rf"(?<!\w){re.escape(short)}(?!\w)", "…", text)
    echoed = [False] * len(text)
    for start in range(len(text) - _ECHO + 1):
        run = text[start : start + _ECHO]
        if run in haystack:
            echoed[start : start + _ECHO] = [True] * _ECHO
    words = [
        "…" if any(echoed[slice(*word.span())]) or re.search(r"\*{3}|\w{32}|sk-\w", word[0]) else word[0]
        for word in re.finditer(r"\S+", text)
    ]
    quote = re.sub(r"…(?: …)+", "…", " ".join(words))[:LONGEST_QUOTE]
    return "".join(filter(str.isprintable, quote)).rstrip(".")
