"""A short, stable name for any plain value. Cache keys are made with it, so it never changes."""

from hashlib import sha256
from typing import Any

import msgspec

_sorted_json = msgspec.json.Encoder(order="sorted").encode


def digest(value: Any) -> str:
    return sha256(_sorted_json(value)).hexdigest()[:32]
