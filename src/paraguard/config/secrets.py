"""Keeping keys out of all that is stored."""

import os
import re
from collections.abc import Mapping
from typing import Any

from paraguard.errors import ParaguardError

HOLDS_A_SECRET = re.compile(r"(^|_)(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
SHORTEST_SECRET = 8


def without_secrets(value: Any) -> Any:
    """A copy in plain types, with each secret of the environment replaced by its variable's name.

    A config can pull one in through `${oc.env:...}`.
    """
    if isinstance(value, Mapping):
        return {key: without_secrets(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(item) for item in value]
    if isinstance(value, str):
        for name, secret in os.environ.items():
            if len(secret) >= SHORTEST_SECRET and secret in value and HOLDS_A_SECRET.search(name):
                value = value.replace(secret, f"<{name}>")
    return value


def refuse_credential(key: str, value: Any) -> None:
    """Overrides and configs are stored with a run as they were written."""
    if isinstance(value, Mapping):
        for inner, item in value.items():
            refuse_credential(f"{key}.{inner}".lstrip("."), item)
        return
    text, name = str(value), key.rpartition(".")[2]
    is_a_name = text in os.environ or re.fullmatch(r"[A-Z][A-Z0-9_,]*|null|None|\$\{.*\}", text)
    if (
        name == "api_key"
        or (name == "api_key_env" and (not is_a_name or without_secrets(text) != text))
        or (name == "base_url" and re.search(r"//[^/]*@|[?&](api.?)?key=", text))
    ):
        raise ParaguardError(
            f"{key} seems to hold a key, which would be stored with the run. Put it in an environment "
            f"variable, and give that variable's name as {key.removesuffix(name)}api_key_env."
        )
