"""Walk nested values, from JSON, Parquet or a cell, and gather their messages."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.own import apps, layouts, roles, rows, shapes
from posterior_gan.corpus.own.columns import EARLIER, MANY, candidates, find_columns
from posterior_gan.corpus.own.rows import is_sentence, row_messages
from posterior_gan.corpus.own.shapes import SHAPES, Record
from posterior_gan.corpus.own.table import Entry, Reading
from posterior_gan.corpus.own.values import (
    MAX_DEPTH,
    NAME_KEYS,
    TEXT_KEYS,
    Located,
    scalars,
    text_of,
    too_deep,
    unpacked,
)
from posterior_gan.corpus.sheets import check_width, plain_name

HINT = f"{rows.HINT} {SHAPES}"


class _Place(NamedTuple):
    depth: int = 0
    listed: bool = False  # One of several, and so at most one dialogue's worth.


_TOP = _Place()


def file_messages(name: str, values: list[Located], reading: Reading) -> list[Entry]:
    if len(values) == 1:
        return _value_messages(name, values[0][1], reading, _TOP)
    return list_messages(values, reading)


def list_messages(items: list[Located], reading: Reading, place: _Place = _TOP) -> list[Entry]:
    filled = [(where, item) for where, item in items if item is not None and item != {}]
    reading.skipped["messages without text"] += len(items) - len(filled)
    if not any(isinstance(item, list | tuple | dict) for _, item in filled):
        part = next(reading.parts)
        return [Entry(where, text_of(item), part=part) for where, item in filled]
    filled, settings = shapes.as_records(filled), reading.settings
    sample = filled[: 1 if place.listed else 50]
    if not shapes.are_dialogues(sample, settings) and any(
        shapes.is_message(e, settings) for e in filled
    ):
        return _record_messages(filled, reading, place.listed)
    inner = _Place(place.depth + 1, listed=True)
    return [each for where, item in filled for each in _value_messages(where, item, reading, inner)]


def _value_messages(where: str, value: Any, reading: Reading, place: _Place) -> list[Entry]:
    if place.depth > MAX_DEPTH:
        raise too_deep(where)
    if isinstance(value, list | tuple):
        reading.skipped["empty dialogues"] += not value
        items = [(f"{where}, item {number}", item) for number, item in enumerate(value, 1)]
        return list_messages(items, reading, place)
    if not isinstance(value, dict):
        raise UserError(f"{where}: a single value is not a dialogue. {SHAPES}")
    value = layouts.with_turns(where, value, reading.settings)
    if key := shapes.turns_key(value, reading.settings):
        return _dialogue_messages(where, value, key, reading, place)
    if shapes.is_message((where, value), reading.settings):  # Or one exchange.
        return _record_messages([(where, value)], reading, listed=True)
    if value and all(isinstance(item, list | dict) for item in value.values()) and not place.listed:
        return _keyed_messages(where, value, reading, place)
    if place.listed and value and not any(value.values()):
        reading.skipped["empty dialogues"] += 1
        return []
    raise UserError(
        f"{where}: no key holds turns or text. Found: {', '.join(list(value)[:30])}. {SHAPES} "
        "For another name of the turns or the text, set own.text_column."
    )


def _keyed_messages(where: str, value: Record, reading: Reading, place: _Place) -> list[Entry]:
    """Dialogues by their ids, messages by theirs, or the splits of a data set."""
    items = [(f"{where}, key {key[:40]}", item) for key, item in value.items()]
    if any(shapes.is_message(item, reading.settings) for item in items):
        return list_messages(items, reading, place)
    inner = _Place(place.depth + 1, listed=True)
    return [
        message
        for key, (at, item) in zip(value, items, strict=True)
        for message in _named(_value_messages(at, item, reading, inner), key)
    ]


def _dialogue_messages(
    where: str, record: Record, key: str, reading: Reading, place: _Place
) -> list[Entry]:
    """A record that holds turns under `key`, and perhaps their speakers or a last reply beside."""
    settings, header = reading.settings, tuple(record)
    turns = unpacked(where, record[key])
    if isinstance(turns, str):
        messages = [Entry(where, text_of(turns), part=next(reading.parts))]
    else:
        one = place.listed and plain_name(key) not in MANY
        turns = shapes.with_speakers(where, turns, record, settings)
        if (one or plain_name(key) in EARLIER) and isinstance(turns, list):
            turns = shapes.flat(where, turns)
        # Exchanges under "turns" are one dialogue even if the file has no other.
        alone = plain_name(key) not in (*MANY, "messages", "utterances") and shapes.are_records(
            turns
        )
        inner = _Place(place.depth + 1, place.listed or alone)
        messages = _value_messages(where, turns, reading, inner)
    used = {key}
    if not messages or messages[0].part == messages[-1].part:
        used |= _add_ending(where, record, key, messages, reading)
        about = scalars({name: value for name, value in record.items() if name not in used})
        for message in messages:
            message.about = about | (message.about or {})
        if messages and "label" in about and messages[-1].replies:
            for message in messages:
                message.learn = False
            messages[-1].replies[-1].columns |= about
    reading.unread.update(
        name
        for name, value in record.items()
        if name not in used and isinstance(value, str) and is_sentence(value) and name != "system"
    )
    names = candidates(header, "conversation", settings) + candidates(header, "id", settings)
    ids = (record[header[at]] for at in names if header[at] != key)
    return _named(messages, text_of(next((i for i in ids if not isinstance(i, list)), "")))


def _add_ending(
    where: str, record: Record, key: str, messages: list[Entry], reading: Reading
) -> set[str]:
    """Add the prompt and the reply that the record keeps apart, and give their keys."""
    header = tuple(name for name, value in record.items() if name != key and value)
    prompt, text, reply = (
        next((header[at] for at in candidates(header, meaning, reading.settings)), "")
        for meaning in ("prompt", "text", "reply")
    )
    ending, used = [], set()
    earlier = plain_name(key) in EARLIER
    if earlier and (prompt := prompt or text) and prompt != reply:
        used = {prompt, "input"}  # An instruction may go on under "input".
        said = (text_of(record.get(name)) for name in dict.fromkeys((prompt, "input")))
        ending.append(Entry(where, "\n".join(filter(None, said))))
    elif prompt and plain_name(key) == "chosen" and messages:
        used = {prompt}
        if plain_name(messages[0].speaker) in roles.ANSWERERS:
            part = messages[0].part
            messages.insert(0, Entry(where, text_of(record[prompt]), roles.USER, part))
    last = messages[-1] if messages else None
    # After a whole conversation, or beside a question, an answer is about the conversation.
    answered = last and (last.replies or plain_name(last.speaker) in roles.ANSWERERS)
    if reply and (earlier or plain_name(reply) == "chosen" or not (answered or prompt)):
        used.add(reply)
        ending += _reply_messages(where, unpacked(where, record[reply]), reading)
    ending = _without_overlap([each.text for each in messages], ending)
    if last:
        last.replies += tuple(_in_turn([*messages, *last.replies], ending))
    elif ending:
        messages.append(Entry(where, "", part=next(reading.parts), replies=tuple(ending)))
    return used


def _reply_messages(where: str, value: Any, reading: Reading) -> list[Entry]:
    if isinstance(value, dict) and isinstance(choices := value.get("choices"), list):  # An API's.
        value = [each.get("message") for each in choices[:1] if isinstance(each, dict)]
    items = [(where, each) for each in (value if isinstance(value, list) else [value])]
    if items and all(shapes.is_message(item, reading.settings) for item in items):
        return _record_messages(items, reading, listed=True)
    return [Entry(where, text_of(each)) for _, each in items[:1] if isinstance(each, str)]


def _without_overlap(texts: list[str], ending: list[Entry]) -> list[Entry]:
    """Some data sets repeat the turns so far before the reply, or the reply among the turns."""
    later = [each.text for each in ending]
    shared = max(len(texts) - 1, 1)  # The last turn may be the reply that was rejected.
    if len(later) >= len(texts) > 0 and later[:shared] == texts[:shared]:
        return ending[len(texts) :]
    return [] if len(later) == 1 and later == texts[-1:] else ending


def _in_turn(spoken: list[Entry], ending: list[Entry]) -> Iterator[Entry]:
    """Among named speakers, a message with no name is from whoever spoke before the last."""
    names = [each.speaker for each in spoken if plain_name(each.speaker) != "system"] or [""]
    for each in ending:
        if names[-1] and not each.speaker:
            each.speaker = next((n for n in reversed(names) if n != names[-1]), roles.ASSISTANT)
        names.append(each.speaker)
        yield each


def _record_messages(items: list[Located], reading: Reading, listed: bool) -> list[Entry]:
    """Records that are each a message or an exchange."""
    for where, item in items:
        if not isinstance(item, dict) or shapes.holds_list(item):
            raise UserError(f"{where}: not a message, though its neighbours are. {SHAPES}")
    items = list(shapes.with_nested_replies(apps.plain_messages(items, reading.skipped)))
    if not items:
        return []
    records = [{plain_name(str(key)): value for key, value in item.items()} for _, item in items]
    header = tuple(dict.fromkeys(key for record in records for key in record))
    check_width(items[0][0], len(header))
    with located(items[0][0]):
        columns = find_columns(header, reading.settings)
    spoken = (columns.text, columns.reply)
    keys = [TEXT_KEYS if at in spoken else NAME_KEYS for at in range(len(header))]
    cells = [
        (where, list(map(text_of, map(record.get, header), keys)))
        for (where, _), record in zip(items, records, strict=True)
    ]
    messages = row_messages(items[0][0], header, cells, reading, listed)
    said = {header[at] for at in (*spoken, columns.conversation) if at is not None}
    for message, (_, item) in zip(messages, items, strict=True):
        others = {key: value for key, value in item.items() if plain_name(str(key)) not in said}
        (message, *message.replies)[-1].columns = scalars(others)
    return messages


def _named(messages: list[Entry], name: str) -> list[Entry]:
    """An id names the conversation only if it stands for a single one."""
    if messages and messages[0].part == messages[-1].part:
        for message in messages:
            message.conversation = message.conversation or name
    return messages
