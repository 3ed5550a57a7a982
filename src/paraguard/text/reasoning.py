"""Reasoning that a model writes into its reply."""

import re

# Only at the start: a tag further on is part of the answer. Some chat templates open the block themselves.
_OPENED = re.compile(r"\s*<(think|thinking|reasoning)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_CLOSED_ONLY = re.compile(r"(?:(?!<think>).)*?</think>\s*(?=\S)", re.DOTALL)


def without_reasoning(text: str) -> str:
    block = _OPENED.match(text) or ("</think>" in text and _CLOSED_ONLY.match(text))
    return text[block.end() :] if block else text
