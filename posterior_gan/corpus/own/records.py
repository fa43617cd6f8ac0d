"""Find the messages among nested values, in the shapes that data sets are published in."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.own import apps, labels, layouts, roles, rows
from posterior_gan.corpus.own.columns import EARLIER, MANY, ONE, PERHAPS, candidates, find_columns
from posterior_gan.corpus.own.rows import is_sentence, row_messages
from posterior_gan.corpus.own.table import Message, Reading
from posterior_gan.corpus.own.values import (
    MAX_DEPTH,
    NAME_KEYS,
    TEXT_KEYS,
    Located,
    is_written_list,
    text_of,
    too_deep,
    unpacked,
)
from posterior_gan.corpus.sheets import check_width, plain_name
from posterior_gan.params.schema import Own

SHAPES = 'Give a list of turns, or "messages" that each have a "role" and a "content".'
HINT = f"{rows.HINT} {SHAPES}"

Record = dict[str, Any]


class _Place(NamedTuple):
    depth: int = 0
    listed: bool = False  # One of several, and so at most one dialogue's worth.


def file_messages(name: str, values: list[Located], reading: Reading) -> list[Message]:
    if len(values) == 1:
        return _value_messages(name, values[0][1], reading, _Place())
    return list_messages(values, reading)


def are_dialogues(sample: list[Located], settings: Own) -> bool:
    """Whether most of these records each hold a dialogue."""
    found = (
        layouts.with_turns(at, each, settings) for at, each in sample if isinstance(each, dict)
    )
    return sum(bool(_turns_key(each, settings)) for each in found) > len(sample) / 2


def list_messages(
    items: list[Located],
    reading: Reading,
    place: _Place = _Place(),  # noqa: B008
) -> list[Message]:
    filled = [(where, item) for where, item in items if item is not None and item != {}]
    reading.skipped["messages without text"] += len(items) - len(filled)
    values = [item for _, item in filled]
    if not any(isinstance(item, list | tuple | dict) for item in values):
        part = next(reading.parts)
        return [Message(where, text_of(item), part=part) for where, item in filled]
    if _are_pairs(values) and _are_spoken(values, one_dialogue=False):
        filled = [(where, {"speaker": name, "text": text}) for where, (name, text) in filled]
    elif _are_labelled(values):
        filled = [
            (where, {"speaker": name, "text": text})
            for where, item in filled
            for name, text in item.items()
        ]
    settings = reading.settings
    sample = filled[: 1 if place.listed else 50]
    if not are_dialogues(sample, settings) and any(_is_message(e, settings) for e in filled):
        return _record_messages(filled, reading, place.listed)
    inner = _Place(place.depth + 1, listed=True)
    return [each for where, item in filled for each in _value_messages(where, item, reading, inner)]


def _value_messages(where: str, value: Any, reading: Reading, place: _Place) -> list[Message]:
    if place.depth > MAX_DEPTH:
        raise too_deep(where)
    if isinstance(value, list | tuple):
        reading.skipped["empty dialogues"] += not value
        items = [(f"{where}, item {number}", item) for number, item in enumerate(value, 1)]
        return list_messages(items, reading, place)
    if not isinstance(value, dict):
        raise UserError(f"{where}: a single value is not a dialogue. {SHAPES}")
    value = layouts.with_turns(where, value, reading.settings)
    if key := _turns_key(value, reading.settings):
        return _dialogue_messages(where, value, key, reading, place)
    if _is_message((where, value), reading.settings):  # A dialogue of one message or exchange.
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


def _keyed_messages(where: str, value: Record, reading: Reading, place: _Place) -> list[Message]:
    """Dialogues by their ids, messages by theirs, or the splits of a data set."""
    items = [(f"{where}, key {key[:40]}", item) for key, item in value.items()]
    if any(_is_message(item, reading.settings) for item in items):
        return list_messages(items, reading, place)
    inner = _Place(place.depth + 1, listed=True)
    return [
        message
        for key, (at, item) in zip(value, items, strict=True)
        for message in _named(_value_messages(at, item, reading, inner), key)
    ]


def _dialogue_messages(
    where: str, record: Record, key: str, reading: Reading, place: _Place
) -> list[Message]:
    """A record that holds turns under `key`, and perhaps their speakers or a last reply beside."""
    settings, header = reading.settings, tuple(record)
    turns = unpacked(where, record[key])
    if isinstance(turns, str):
        messages = [Message(where, text_of(turns), part=next(reading.parts))]
    else:
        one = place.listed and plain_name(key) not in MANY
        turns = _with_speakers(where, turns, record, settings)
        if (one or plain_name(key) in EARLIER) and isinstance(turns, list):
            turns = _flat(where, turns)
        # Exchanges under "turns" are one dialogue even if the file has no other.
        alone = plain_name(key) not in (*MANY, "messages", "utterances") and _are_records(turns)
        inner = _Place(place.depth + 1, place.listed or alone)
        messages = _value_messages(where, turns, reading, inner)
    used = {key}
    if not messages or messages[0].part == messages[-1].part:
        used |= _add_ending(where, record, key, messages, reading)
    reading.unread.update(
        name
        for name, value in record.items()
        if name not in used and isinstance(value, str) and is_sentence(value)
    )
    names = candidates(header, "conversation", settings) + candidates(header, "id", settings)
    ids = (record[header[at]] for at in names if header[at] != key)
    return _named(messages, text_of(next((i for i in ids if not isinstance(i, list)), "")))


def _add_ending(
    where: str, record: Record, key: str, messages: list[Message], reading: Reading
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
        ending.append(Message(where, "\n".join(filter(None, said))))
    elif prompt and plain_name(key) == "chosen" and messages:
        used = {prompt}
        if plain_name(messages[0].speaker) in roles.ANSWERERS:
            part = messages[0].part
            messages.insert(0, Message(where, text_of(record[prompt]), roles.USER, part))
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
        messages.append(Message(where, "", part=next(reading.parts), replies=tuple(ending)))
    return used


def _reply_messages(where: str, value: Any, reading: Reading) -> list[Message]:
    if isinstance(value, dict) and isinstance(choices := value.get("choices"), list):  # An API's.
        value = [each.get("message") for each in choices[:1] if isinstance(each, dict)]
    items = [(where, each) for each in (value if isinstance(value, list) else [value])]
    if items and all(_is_message(item, reading.settings) for item in items):
        return _record_messages(items, reading, listed=True)
    return [Message(where, text_of(each)) for _, each in items[:1] if isinstance(each, str)]


def _without_overlap(texts: list[str], ending: list[Message]) -> list[Message]:
    """Some data sets repeat the turns so far before the reply, or the reply among the turns."""
    later = [each.text for each in ending]
    shared = max(len(texts) - 1, 1)  # The last turn may be the reply that was rejected.
    if len(later) >= len(texts) > 0 and later[:shared] == texts[:shared]:
        return ending[len(texts) :]
    return [] if len(later) == 1 and later == texts[-1:] else ending


def _in_turn(spoken: list[Message], ending: list[Message]) -> Iterator[Message]:
    """Among named speakers, a message with no name is from whoever spoke before the last."""
    names = [each.speaker for each in spoken if plain_name(each.speaker) != "system"] or [""]
    for each in ending:
        if names[-1] and not each.speaker:
            each.speaker = next((n for n in reversed(names) if n != names[-1]), roles.ASSISTANT)
        names.append(each.speaker)
        yield each


def _record_messages(items: list[Located], reading: Reading, listed: bool) -> list[Message]:
    """Records that are each a message or an exchange."""
    for where, item in items:
        if not isinstance(item, dict) or _holds_list(item):
            raise UserError(f"{where}: not a message, though its neighbours are. {SHAPES}")
    items = list(_with_nested_replies(apps.plain_messages(items, reading.skipped)))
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
    return row_messages(items[0][0], header, cells, reading, listed)


def _with_nested_replies(items: list[Located]) -> Iterator[Located]:
    """Messages that hold their replies, as messages that point to their parent."""
    if not any(_nested_replies(item) for _, item in items):
        yield from items
        return
    waiting = [(where, item, "") for where, item in reversed(items)]
    number = 0
    while waiting:
        where, item, parent = waiting.pop()
        number += 1
        links = {"id": f"m{number}", "parent": parent}
        yield where, links | {key: item[key] for key in item if plain_name(key) not in links}
        waiting += [(where, reply, links["id"]) for reply in reversed(_nested_replies(item))]


def _nested_replies(item: Record) -> list[Record]:
    found = item.get("replies") or item.get("children")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _turns_key(record: Record, settings: Own) -> str | None:
    keys = {plain_name(str(key)): key for key in record}
    for name in (*ONE, *MANY):
        if name in keys and isinstance(record[keys[name]], list | dict):
            return keys[name]
    header = tuple(map(str, record))
    speakers = (header[at] for at in candidates(header, "speaker", settings))
    # Beside a speaker's text, a list is that message's parts or its context.
    is_message = candidates(header, "text", settings) and any(
        not (isinstance(record.get(key), list) or is_written_list(record.get(key)) or key == "name")
        for key in speakers
    )
    names = (plain_name(settings.text_column or ""), *ONE, *MANY, *PERHAPS)
    for name in (name for name in names if name and name in keys):
        value = record[keys[name]]
        if is_message and name not in (*ONE, *MANY, "transcript"):
            continue
        if isinstance(value, list) and (name in EARLIER or value) and not _are_parts(value):
            return keys[name]
        if isinstance(value, dict) and "replies" in value:
            return keys[name]
        if isinstance(value, str) and (is_written_list(value) or labels.holds_dialogue(value)):
            return keys[name]
    return None


def _is_message(value: Located, settings: Own) -> bool:
    where, item = value
    if not isinstance(item, dict) or _holds_list(item):
        return False
    with located(where):
        plain = apps.plain_messages([value], Counter())
        header = tuple(map(str, plain[0][1] if plain else item))
        return find_columns(header, settings).text is not None


def _holds_list(item: Record) -> bool:
    lists = (key for key, value in item.items() if isinstance(value, list))
    return any(plain_name(str(key)) in (*ONE, *MANY) for key in lists)


def _are_parts(value: list[Any]) -> bool:
    """The pieces of one message, such as text and an image."""
    kinds = (str(each.get("type")) for each in value if isinstance(each, dict) and len(each) < 3)
    return any(kind.endswith("text") for kind in kinds)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _are_pairs(values: list[Any]) -> bool:
    return all(isinstance(each, list | tuple) and len(each) == 2 for each in values)


def _are_spoken(pairs: list[Any], one_dialogue: bool) -> bool:
    if any(isinstance(name, list | dict) for name, _ in pairs):
        return False
    return labels.are_speakers([text_of(name) for name, _ in pairs], one_dialogue)


def _are_labelled(values: list[Any]) -> bool:
    """Turns such as {"customer": "Hello"}."""
    single = all(isinstance(each, dict) and len(each) == 1 for each in values)
    if not single or not all(isinstance(text, str) for each in values for text in each.values()):
        return False
    names = [str(key) for each in values for key in each]
    return len(set(map(plain_name, names))) > 1 and labels.are_speakers(names, one_dialogue=False)


def _with_speakers(where: str, turns: Any, record: Record, settings: Own) -> Any:
    """Turns whose speakers are in a list beside them, as messages."""
    if isinstance(turns, list) and all(isinstance(each, str) for each in turns):
        header = tuple(record)
        plural = [at for at, key in enumerate(header) if plain_name(key) in ("speakers", "roles")]
        for at in (*candidates(header, "speaker", settings), *plural):
            names = unpacked(where, record[header[at]])
            if isinstance(names, list) and len(names) == len(turns):
                return [{"speaker": s, "text": t} for s, t in zip(names, turns, strict=True)]
    return turns


def _flat(where: str, turns: list[Any]) -> list[Any]:
    """One dialogue's turns, which may come in exchanges or in runs of one speaker."""
    if not turns or not all(isinstance(each, list | tuple) for each in turns):
        return turns
    if _are_pairs(turns) and not any(isinstance(each, dict) for pair in turns for each in pair):
        if _are_spoken(turns, one_dialogue=True):
            return [{"speaker": name, "text": text} for name, text in turns]
        return [{"prompt": prompt, "reply": reply} for prompt, reply in turns]
    runs = [each for run in turns for each in run]
    if not _are_records(runs):
        raise UserError(f"{where}: a turn is a list, but not of a speaker and a text. {SHAPES}")
    return runs


def _named(messages: list[Message], name: str) -> list[Message]:
    """An id names the conversation only if it stands for a single one."""
    if messages and messages[0].part == messages[-1].part:
        for message in messages:
            message.conversation = message.conversation or name
    return messages
