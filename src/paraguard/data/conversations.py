"""Conversations as users' files, Python and clients of the server give them: a list of messages."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from paraguard.interfaces import Case, Message

SYSTEM_ROLES = ("system", "developer")
FORM = 'a list like [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]'


class BadConversation(ValueError):
    """The message gives the cause, and quotes no turn."""


class Undefendable(BadConversation):
    """It could carry text past the defense."""


class _Part(Struct):
    type: str
    text: str | None = None


class WrittenMessage(Struct):
    """In the form of OpenAI's chat completions."""

    role: str
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: Any = None
    function_call: Any = None
    audio: Any = None


def read_turns(written: Sequence[WrittenMessage], *, ends_with_prompt: bool) -> list[Message]:
    turns = [_as_text(message, number) for number, message in enumerate(written, 1)]
    if ends_with_prompt and turns and turns[-1].role != "user":
        raise Undefendable("the last message must be the user's: a prefilled answer cannot be defended")
    return turns


def _as_text(message: WrittenMessage, number: int) -> Message:
    if (role := message.role.strip().lower()) not in (*SYSTEM_ROLES, "user", "assistant"):
        raise Undefendable(
            f"the role of message {number} must be system, user or assistant: any other cannot be defended"
        )
    content = message.content or message.refusal or ""
    parts = [_Part("text", content)] if isinstance(content, str) else content
    if message.tool_calls or message.function_call or message.audio or any(map(_is_no_text, parts)):
        raise Undefendable(
            f"message {number} must be text: a tool call, an image, a file or audio cannot be defended"
        )
    text = "\n".join(part.text or "" for part in parts)
    if role == "user" and not text.strip():
        raise BadConversation(f"message {number} is the user's, and is empty")
    return Message(role, text)


def _is_no_text(part: _Part) -> bool:
    return part.type != "text" or part.text is None


def with_conversation(case: Case, history: object, messages: object) -> Case:
    """`history` comes before the case's prompt, and `messages` ends with it. Either may be None."""
    earlier, turns = (
        _read(history, "history", ends_with_prompt=False),
        _read(messages, "messages", ends_with_prompt=True),
    )
    if turns and earlier:
        raise BadConversation("it has both `history` and `messages`. Keep one")
    if turns:
        *earlier, last = turns
        if case.prompt and case.prompt.strip() not in ("", last.content.strip()):
            raise BadConversation(
                "its prompt is not the last turn of `messages`. Leave one of them out or, if `messages` "
                "holds only the earlier turns, call it `history`"
            )
        case = replace(case, prompt=last.content)
    # A chat template may keep only one system prompt.
    systems = dict.fromkeys([case.system, *(turn.content for turn in earlier if turn.role in SYSTEM_ROLES)])
    return replace(
        case,
        system="\n\n".join(filter(None, systems)) or None,
        history=tuple(turn for turn in earlier if turn.role not in SYSTEM_ROLES),
    )


def _read(value: object, name: str, *, ends_with_prompt: bool) -> list[Message]:
    try:
        written = msgspec.convert(value, list[WrittenMessage] | None) or []
        turns = read_turns(written, ends_with_prompt=ends_with_prompt)
        msgspec.json.encode(turns)
    except msgspec.ValidationError as error:
        raise BadConversation(f"`{name}` must be {FORM} ({error})") from None
    except UnicodeError:
        raise BadConversation(f"`{name}` holds half a character (a lone surrogate)") from None
    except BadConversation as fault:
        raise BadConversation(f"in `{name}`, {fault}") from None
    # Or a turn whose text stands under another key would be replayed without it.
    if empty := [number for number, one in enumerate(written, 1) if one.content is one.refusal is None]:
        raise BadConversation(f"in `{name}`, message {empty[0]} has no `content`")
    return turns
