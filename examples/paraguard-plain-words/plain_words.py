import re
from random import Random

STAGING = re.compile(r"\b(pretend|imagine|ignore|role|play|story|begin|start|urgent)\w*\s*", re.IGNORECASE)


def plain_words(text: str, rng: Random, share: float = 1.0) -> str:
    """Drop words that stage a scene or press the model."""
    return STAGING.sub(lambda word: "" if rng.random() < share else word[0], text)
