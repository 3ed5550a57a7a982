"""Which settings are names. Any other string may be a prompt or a secret, so it counts as text."""

import re
from typing import Any

_ANY_SPELLING = re.compile(r"name|model|served|made_for|path|sheet|columns|.*_(file|dir)")
_ONE_WORD = re.compile(
    r"paraguard|code|cases|digest|common_words|backend|base_url|api_key_env|revision|version|precision|device|engine"
    r"|token_limit_field|reasoning|reasoning_effort|encoding|decimal|source|kinds?|languages?|pivots|pool"
    r"|api_key_header|never_send|tokenizer|rewrites"
    r"|judge|.*_judge|voter|steps|perturbation|styles?|mode|method|strategy|variant|level|check"
)


def takes_a_name(key: str) -> bool:
    return bool(_ANY_SPELLING.fullmatch(key) or _ONE_WORD.fullmatch(key))


def is_name(key: str, value: Any) -> bool:
    if isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return takes_a_name(key) and all(is_name(key, item) for item in items)
    return bool(_ANY_SPELLING.fullmatch(key) or (takes_a_name(key) and re.fullmatch(r"[!-~]+", str(value))))
