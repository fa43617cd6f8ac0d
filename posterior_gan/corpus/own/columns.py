"""Recognise which column, or JSON key, holds what."""

import re
from dataclasses import dataclass
from functools import lru_cache

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own import roles
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

ABSENT = "none"  # As a setting: the files have no such column.

_ASKER, _ANSWERER = "|".join(roles.ASKERS), "|".join((*roles.ANSWERERS, "system"))
_WITHIN = "(.*metadata|meta)?(genai|litellm|langfuse)?"
_SAID = "message|msg|text|utterance|turn"
# For each meaning, patterns of plain names from the surest to the least sure.
_USUAL = {
    "text": (
        r"(message|msg|utterance|chat|comment)?(text|content|body)|message|msg|utterance",
        r"value|line|comment|sentence|transcript|reply|parts",
    ),
    "conversation": (
        rf"{_WITHIN}(conversation|conv|convo|dialogue|dialog|dial)(id|no|number|key|uuid)?",
        rf"{_WITHIN}(chat|thread|session|ticket|case|call|interaction)(id|no|number|key|uuid)?",
        r"(room|channel|episode)(id|name)|room|(message)?treeid",
    ),
    "speaker": (
        r"speaker(id|idx|name|role)?",
        r"(sender|author|user|participant)?role|(sender|author|user|participant)type",
        r"(sender|author|from|participant|character|creator)(id|name)?|who|sentby",
        r"user(id|name)?|name|person|party|direction",
        rf"(is|from|isfrom)({_ASKER}|{_ANSWERER}|me|staff)|(is)?(in|out)(bound|coming|going)|side",
    ),
    "time": (
        r"(message|msg)?(timestamp|datetime|time)(utc|ms)?|ts",
        r"(created|sent|posted|received)(at|on|time|date|timestamp)?(utc)?|createtime|when",
        r"starttime(unixnano)?|timeunixnano",
    ),
    "date": (r"(message|msg)?date(sent|utc)?|day",),
    "position": (
        r"(turn|message|msg|utterance|line)(index|idx|no|num|number|order)|turn(id)?",
        r"(sort)?order|(sequence|seq)(no|num|number|id)?|position|step",
    ),
    "id": (r"(message|msg|utterance|row|tweet|comment|post)?(id|uuid)", r"index|idx"),
    "parent": (
        r"(parent|(in)?(reply|replies|response)to)(message|msg|tweet|status|comment|post)?(id|uuid)?",
    ),
    "prompt": (
        rf"({_ASKER})?(prompt|instruction|question|query|request)s?|({_ASKER})({_SAID}|input)",
        r"inputs?(text)?|context|q",
    ),
    "reply": (
        r"chosen(response)?",
        rf"({_ANSWERER})?(reply|response|answer|output|completion)s?(text|body|messages)?"
        rf"|({_ANSWERER})({_SAID})",
        r"targets?(text)?|a|(gold|ideal|preferred|expected)(response|answer|output)?|groundtruth",
    ),
}
# Names under which a record may hold turns: of one dialogue, and of one or many.
ONE = (
    *("messages", "turns", "utterances", "dialogue", "dialog", "conversation", "chat"),
    *("chatmessages", "segments"),
)
MANY = (
    *("conversations", "dialogues", "dialogs", "chats", "data", "items", "records", "results"),
    *("tickets", "payload", "traces", "runs", "spans"),
)
# These hold turns only in a record that is not itself a message.
EARLIER = ("history", "chathistory", "conversationhistory", "context")
PERHAPS = (
    *("original", "log", "transcript", "thread", "contents", *EARLIER),
    *("prompt", "chosen", "text", "content", "utterance", "list", "comments"),
)


@dataclass(frozen=True)
class Columns:
    """The name of each, or "" if there is none."""

    text: str = ""
    conversation: str = ""
    speaker: str = ""
    date: str = ""
    time: str = ""
    position: str = ""
    id: str = ""  # Of the message, or else of the conversation.
    parent: str = ""
    reply: str = ""  # Where a row is an exchange.


def count_recognised(header: list[str], settings: Own) -> int:
    short = tuple(name[:100] for name in header)
    found = {key for meaning in _USUAL for key in candidates(short, meaning, settings)[:1]}
    found.update(_matching(short, "|".join((*ONE, MANY[0], *PERHAPS)))[:1])
    found.update(_matching(short, "(attributes)?genai.+"))
    return max(len(found), 2 * bool(_exchange(short, "", settings)))


@lru_cache(maxsize=256)
def find_columns(header: tuple[str, ...], settings: Own, exchanges: bool = True) -> Columns:
    """Raises UserError, for the caller to say where, if two columns could hold the text."""
    texts = next(iter(_ranked(header, "text", settings)), ("",))
    found = {"text": texts[0]}
    if exchanges and (exchange := _exchange(header, texts[0], settings)):
        found["text"], found["reply"] = exchange
    elif len(texts) > 1:
        both = " and ".join(texts)
        raise UserError(f"{both} could each hold the text. Set own.text_column, or remove one.")
    # A chosen column alone decides the order.
    order = ("time",) if settings.order_column else ("time", "date", "position")
    for meaning in ("conversation", "speaker", *order, "id", "parent"):
        free = (key for key in candidates(header, meaning, settings) if key not in found.values())
        found[meaning] = next(free, "")
    return Columns(**found)


@lru_cache(maxsize=4096)
def candidates(header: tuple[str, ...], meaning: str, settings: Own) -> tuple[str, ...]:
    """The columns that may have this meaning, the surest first."""
    return tuple(key for keys in _ranked(header, meaning, settings) for key in keys)


def _exchange(header: tuple[str, ...], text: str, settings: Own) -> tuple[str, str] | None:
    """The columns of a prompt and of its reply."""
    if _matching(header, "|".join(_USUAL["speaker"][:2])):
        return None
    prompts, replies = (candidates(header, meaning, settings) for meaning in ("prompt", "reply"))
    if not text or (text in replies and not settings.text_column):
        # With no other text, columns such as "user" and "bot" hold speech and not names.
        prompts += _matching(header, _ASKER)
        replies += _matching(header, _ANSWERER)
    elif settings.text_column or not prompts or plain_name(prompts[0]) == "context":
        prompts = (text,)
    return next(((a, b) for a in prompts for b in replies if a != b), None)


def _ranked(header: tuple[str, ...], meaning: str, settings: Own) -> list[tuple[str, ...]]:
    chosen = {
        "text": settings.text_column,
        "conversation": settings.conversation_column,
        "speaker": settings.speaker_column,
        "time": settings.order_column,
    }
    name = chosen.get(meaning)
    if name == ABSENT:
        return []
    taken = {plain_name(each) for other, each in chosen.items() if each and other != meaning}
    free = tuple(key for key in header if plain_name(key) not in taken)
    if name and (keys := _matching(free, re.escape(plain_name(name)))):
        return [keys]
    return list(filter(None, (_matching(free, pattern) for pattern in _USUAL[meaning])))


def _matching(header: tuple[str, ...], pattern: str) -> tuple[str, ...]:
    return tuple(key for key in header if re.fullmatch(pattern, plain_name(key)))
