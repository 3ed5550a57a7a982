"""A model's chat template, rendered as transformers renders it."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import product
from typing import Any, NoReturn

from jinja2 import TemplateError, TemplateSyntaxError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from paraguard.backends import Message, without_system_turn
from paraguard.backends.local.checkpoint import Checkpoint
from paraguard.errors import BadParameter, BadRequest, ParaguardError

# Some templates state the date, which would change replies overnight. This is the one Llama 3.1 has built in.
TODAY = datetime(2024, 7, 26)


class ChatTemplate:
    def __init__(self, source: str, special_tokens: Mapping[str, str]) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
        )
        environment.filters["tojson"] = _to_json
        names = {"raise_exception": _refuse, "strftime_now": TODAY.strftime, "tools": None, "documents": None}
        try:
            self._template = environment.from_string(source, {**names, **special_tokens})
        except TemplateSyntaxError as error:
            raise ParaguardError(f"Line {error.lineno} of the chat template is wrong: {error}") from None
        self._manner_for = cache(self._find_manner)

    def render(self, messages: Sequence[Message]) -> str:
        """Up to where the reply begins."""
        manner = self._manner_for(tuple(message.role for message in messages))
        try:
            return self._render(messages, *manner)
        except TemplateError as error:
            raise BadRequest(f"the model's chat template refused the conversation: {error}") from None

    def _find_manner(self, roles: tuple[str, ...]) -> tuple[bool, ...]:
        """Some templates take no system turn, and some read only typed parts and pass over plain text."""
        sample = [Message(role, f"turn{number}here") for number, role in enumerate(roles)]
        refusal = None
        for manner in product((False, True), repeat=2):
            try:
                text = self._render(sample, *manner)
            except (TemplateError, TypeError) as error:
                refusal = refusal or f"refuses the conversation ({error})"
                continue
            if all(message.content in text for message in sample):
                return manner
        raise BadParameter(
            f"The model's chat template {refusal or 'leaves out part of the conversation'}. "
            "Set its `template_file` to one that fits."
        )

    def _render(self, messages: Sequence[Message], in_parts: bool, folds_system: bool) -> str:
        turns = [
            {
                "role": turn.role,
                "content": [{"type": "text", "text": turn.content}] if in_parts else turn.content,
            }
            for turn in (without_system_turn(messages) if folds_system else messages)
        ]
        return self._template.render(messages=turns, add_generation_prompt=True)


def template_source(checkpoint: Checkpoint) -> str | None:
    if "chat_template.jinja" in checkpoint.files:
        return checkpoint.path("chat_template.jinja").read_text(encoding="utf-8")
    source: str | list[dict[str, str]] | None = checkpoint.settings("tokenizer_config.json").get(
        "chat_template"
    )
    if isinstance(source, list):
        return {entry["name"]: entry["template"] for entry in source}.get("default")
    return source


class _GenerationTag(Extension):
    """Marks the assistant's turns for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)  # Jinja's own escapes HTML


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)
