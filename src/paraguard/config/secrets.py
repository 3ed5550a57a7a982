"""Keeping keys out of signatures, should a config pull one in through `${oc.env:...}`."""

import os
import re
from collections.abc import Mapping
from typing import Any

_HOLDS_A_SECRET = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
SHORTEST_SECRET = 8


def without_secrets(value: Any) -> Any:
    """A copy in plain types, with each secret of the environment replaced by its variable's name."""
    if isinstance(value, Mapping):
        return {key: without_secrets(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(item) for item in value]
    if isinstance(value, str):
        for name, secret in os.environ.items():
            if len(secret) >= SHORTEST_SECRET and secret in value and _HOLDS_A_SECRET.search(name):
                value = value.replace(secret, f"<{name}>")
    return value
