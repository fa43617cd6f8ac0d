"""Recognise which column, or JSON key, holds what."""

import re
from dataclasses import dataclass
from functools import lru_cache

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

ABSENT = "none"  # As a setting: the files have no such column.

# For each meaning, patterns of plain names from the surest to the least sure.
_USUAL = {
    "text": (
        r"(message|msg|utterance|chat|comment)?(text|content|body)|message|msg|utterance",
        r"value|line|comment|sentence|transcript|reply",
    ),
    "conversation": (
        r"(conversation|conv|convo|dialogue|dialog|dial)(id|no|number|key|uuid)?",
        r"(chat|thread|session|ticket|case|call|interaction)(id|no|number|key|uuid)?",
        r"(room|channel|episode)(id|name)|room",
    ),
    "speaker": (
        r"speaker(id|name|role)?",
        r"(sender|author|user|participant)?role|(sender|author|user|participant)type",
        r"(sender|author|from|participant|character)(id|name)?|who|sentby",
        r"user(id|name)?|name|person|party|direction",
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
    "serial": (r"(message|msg|utterance|row)?id|index|idx",),
}


@dataclass(frozen=True)
class Columns:
    """Places in the header."""

    text: int | None
    conversation: int | None
    speaker: int | None
    order: tuple[int, ...]  # A date, a time or both, read as one value.
    position: int | None  # Breaks ties in that, or stands in for it.
    serial: int | None  # An id, of the message or else of the conversation.
    unknown: tuple[int, ...]
    sorts: bool


def count_recognised(header: list[str], settings: Own) -> int:
    names = tuple(plain_name(name[:100]) for name in header)
    return sum(bool(_candidates(names, meaning, settings)) for meaning in _USUAL)


@lru_cache(maxsize=256)
def find_columns(header: tuple[str, ...], settings: Own) -> Columns:
    """Raises UserError, for the caller to say where, if two columns could hold the text."""
    names = tuple(map(plain_name, header))
    found: dict[str, int] = {}
    for meaning in _USUAL:
        places = [
            each for each in _candidates(names, meaning, settings) if each not in found.values()
        ]
        if len(places) > 1 and meaning == "text":
            both = " and ".join(header[place] for place in places)
            raise UserError(f"{both} could each hold the text. Set own.text_column, or remove one.")
        if places:
            found[meaning] = places[0]
    unknown = tuple(at for at, name in enumerate(header) if name and at not in found.values())
    if settings.order_column:  # It alone decides the order.
        found = {key: at for key, at in found.items() if key not in ("date", "position")}
    return Columns(
        found.get("text"),
        found.get("conversation"),
        found.get("speaker"),
        tuple(found[meaning] for meaning in ("date", "time") if meaning in found),
        found.get("position"),
        found.get("serial"),
        unknown,
        settings.order_column != ABSENT,
    )


def _candidates(names: tuple[str, ...], meaning: str, settings: Own) -> list[int]:
    chosen = {
        "text": settings.text_column,
        "conversation": settings.conversation_column,
        "speaker": settings.speaker_column,
        "time": settings.order_column,
    }
    if chosen.get(meaning) == ABSENT and meaning != "time":
        return []
    if name := chosen.get(meaning):
        patterns = (re.escape(plain_name(name)), *_USUAL[meaning])
    else:
        patterns = _USUAL[meaning]
    taken = {plain_name(name) for other, name in chosen.items() if name and other != meaning}
    for pattern in patterns:
        places = [at for at, name in enumerate(names) if re.fullmatch(pattern, name)]
        if places := [at for at in places if names[at] not in taken]:
            return places
    return []
