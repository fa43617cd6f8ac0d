"""Conversations as callers give them: text, turns, or messages with a role and a content."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.text.conversation import Prompt

Chat = str | Sequence[str] | Sequence[Mapping[str, Any]]  # The latest turn is last.
_SHAPE = (
    'A message is {"role": "user", "content": "Hello"}, and its role user, assistant or system.'
)
END_OF_TURN = "__eou__"  # As DailyDialog marks it.
_INSTRUCTORS, _TOOLS = ("system", "developer"), ("tool", "function")


def as_turns(conversation: Chat) -> list[str]:
    """What the two sides said, in turn. Consecutive messages of one side are one turn."""
    return [text for role, text in _turns(conversation) if role not in _INSTRUCTORS]


def as_prompt(conversation: Chat) -> Prompt:
    """The turns, of which the user's is last, and the system message."""
    turns = _turns(conversation)
    spoken = [(role, text) for role, text in turns if role not in _INSTRUCTORS]
    if spoken and spoken[-1][0] == "assistant":
        raise UserError("The last message is the assistant's, so there is nothing to reply to.")
    system = "\n".join(text for role, text in turns if role in _INSTRUCTORS)
    return Prompt([text for _, text in spoken], system)


def _turns(conversation: Chat) -> list[tuple[str, str]]:
    items = [conversation] if isinstance(conversation, str | Mapping) else list(conversation)
    if all(isinstance(item, str) for item in items):
        return [("", str(item)) for item in items]
    messages = [each for each in map(_message, items) if each[1] and each[0] not in _TOOLS]
    messages.sort(key=lambda each: each[0] not in _INSTRUCTORS)
    runs = groupby(messages, key=lambda each: each[0])
    return [(role, "\n".join(text for _, text in run)) for role, run in runs]


def _message(item: object) -> tuple[str, str]:
    if not isinstance(item, Mapping) or not item.keys() & {"content", "tool_calls"}:
        raise UserError(f"{str(item)[:60]!r} is not a message. {_SHAPE}")
    role, content = str(item.get("role")).lower(), item.get("content") or ""
    if role not in ("user", "assistant", *_INSTRUCTORS, *_TOOLS):
        raise UserError(f"{role[:30]!r} is not a role. {_SHAPE}")
    if isinstance(content, list) and all(isinstance(part, Mapping) for part in content):
        content = "\n".join(str(part["text"]) for part in content if "text" in part)
    if not isinstance(content, str):
        raise UserError(f"The content {str(content)[:60]} is not text. {_SHAPE}")
    return role, content.strip()
