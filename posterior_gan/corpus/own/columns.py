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
_SAID = "message|msg|text|utterance|turn"
# For each meaning, patterns of plain names from the surest to the least sure.
_USUAL = {
    "text": (
        r"(message|msg|utterance|chat|comment)?(text|content|body)|message|msg|utterance",
        r"value|line|comment|sentence|transcript|reply|parts",
    ),
    "conversation": (
        r"(conversation|conv|convo|dialogue|dialog|dial)(id|no|number|key|uuid)?",
        r"(chat|thread|session|ticket|case|call|interaction)(id|no|number|key|uuid)?",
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
        rf"({_ANSWERER})?(reply|response|answer|output|completion)s?(text)?|({_ANSWERER})({_SAID})",
        r"targets?(text)?|a|(gold|ideal|preferred|expected)(response|answer|output)?|groundtruth",
    ),
}
# Names under which a record may hold turns: of one dialogue, and of one or many.
ONE = (
    *("messages", "turns", "utterances", "dialogue", "dialog", "conversation", "chat"),
    *("chatmessages", "segments"),
)
MANY = ("conversations", "dialogues", "dialogs", "chats", "data", "items", "records", "results")
# These hold turns only in a record that is not itself a message.
EARLIER = ("history", "chathistory", "conversationhistory", "context")
PERHAPS = (
    *("original", "log", "transcript", "thread", "contents", *EARLIER),
    *("prompt", "chosen", "text", "content", "utterance", "list"),
)


@dataclass(frozen=True)
class Columns:
    """Places in the header."""

    text: int | None = None
    conversation: int | None = None
    speaker: int | None = None
    date: int | None = None
    time: int | None = None
    position: int | None = None
    id: int | None = None  # Of the message, or else of the conversation.
    parent: int | None = None
    reply: int | None = None  # Where a row is an exchange.


def count_recognised(header: list[str], settings: Own) -> int:
    short = tuple(name[:100] for name in header)
    found = {at for meaning in _USUAL for at in candidates(short, meaning, settings)[:1]}
    found.update(_matching(list(map(plain_name, short)), "|".join((*ONE, MANY[0], *PERHAPS)))[:1])
    return max(len(found), 2 * bool(_exchange(short, None, settings)))


@lru_cache(maxsize=256)
def find_columns(header: tuple[str, ...], settings: Own, exchanges: bool = True) -> Columns:
    """Raises UserError, for the caller to say where, if two columns could hold the text."""
    texts = next(iter(_ranked(header, "text", settings)), ())
    found = {"text": texts[0]} if texts else {}
    if exchanges and (exchange := _exchange(header, found.get("text"), settings)):
        found["text"], found["reply"] = exchange
    elif len(texts) > 1:
        both = " and ".join(header[place] for place in texts)
        raise UserError(f"{both} could each hold the text. Set own.text_column, or remove one.")
    # A chosen column alone decides the order.
    order = ("time",) if settings.order_column else ("time", "date", "position")
    for meaning in ("conversation", "speaker", *order, "id", "parent"):
        free = [at for at in candidates(header, meaning, settings) if at not in found.values()]
        if free:
            found[meaning] = free[0]
    return Columns(**found)


def candidates(header: tuple[str, ...], meaning: str, settings: Own) -> list[int]:
    """The columns that may have this meaning, the surest first."""
    return [place for places in _ranked(header, meaning, settings) for place in places]


def _exchange(header: tuple[str, ...], text: int | None, settings: Own) -> tuple[int, int] | None:
    """The columns of a prompt and of its reply."""
    names = list(map(plain_name, header))
    if any(re.fullmatch("|".join(_USUAL["speaker"][:2]), name) for name in names):
        return None
    prompts, replies = (candidates(header, meaning, settings) for meaning in ("prompt", "reply"))
    if text is None or (text in replies and not settings.text_column):
        # With no other text, columns such as "user" and "bot" hold speech and not names.
        prompts += _matching(names, _ASKER)
        replies += _matching(names, _ANSWERER)
    elif settings.text_column or not prompts or names[prompts[0]] == "context":
        prompts = [text]
    pairs = ((prompt, reply) for prompt in prompts for reply in replies if prompt != reply)
    return next(pairs, None)


@lru_cache(maxsize=4096)
def _ranked(header: tuple[str, ...], meaning: str, settings: Own) -> tuple[list[int], ...]:
    chosen = {
        "text": settings.text_column,
        "conversation": settings.conversation_column,
        "speaker": settings.speaker_column,
        "time": settings.order_column,
    }
    name = chosen.get(meaning)
    if name == ABSENT and meaning != "time":
        return ()
    taken = {plain_name(each) for other, each in chosen.items() if each and other != meaning}
    names = ["" if each in taken else each for each in map(plain_name, header)]
    if name and (places := _matching(names, re.escape(plain_name(name)))):
        return (places,)
    return tuple(filter(None, (_matching(names, pattern) for pattern in _USUAL[meaning])))


def _matching(names: list[str], pattern: str) -> list[int]:
    return [at for at, name in enumerate(names) if re.fullmatch(pattern, name)]
