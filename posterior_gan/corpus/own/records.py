"""Walk nested values, from JSON, Parquet or cells, and read each record by its format."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.own import datasets, formats, logs, roles
from posterior_gan.corpus.own.columns import candidates, find_columns
from posterior_gan.corpus.own.rows import is_sentence, row_chats
from posterior_gan.corpus.own.table import Chat, Dialogue, Entry, Located, Reading, Record
from posterior_gan.corpus.own.values import MAX_DEPTH, NAME_KEYS, scalars, text_of, too_deep
from posterior_gan.corpus.sheets import check_width, plain_name

CONVERT = """Convert the file to JSON Lines, with each conversation like this:
{"id": "1", "messages": [
  {"role": "user", "content": "Is it open?"},
  {"role": "assistant", "content": "Until five."}]}"""
# A format's functions take its layout for granted, and raise one of these if it is another.
_DAMAGE = (UserError, AttributeError, LookupError, TypeError, ValueError, RecursionError)


def read_values(
    items: list[Located], reading: Reading, listed: bool = False, depth: int = 0
) -> list[Chat]:
    """`listed` says that the items are one list of several, and so likely one conversation."""
    if items and depth > MAX_DEPTH:
        raise too_deep(items[0][0])
    filled = [(where, item) for where, item in items if item is not None and item != {}]
    reading.skipped["messages without text"] += len(items) - len(filled)
    if not any(isinstance(item, list | tuple | dict) for _, item in filled):
        reading.formats.add("lists of turns")
        return [Chat([Entry(where, text_of(item)) for where, item in filled])]
    if not reading.settings.speaker_column and all(_is_plain(item) for _, item in filled):
        reading.formats.add(formats.MESSAGES)  # The commonest list needs no look at its columns.
        return [Chat([Entry(at, text_of(item["content"]), item["role"]) for at, item in filled])]
    values = datasets.as_messages([item for _, item in filled], single=False)
    items = [(where, value) for (where, _), value in zip(filled, values, strict=True)]
    several = listed or len(items) > 1
    written = holds_dialogues(items[: 1 if listed else 50], reading)
    chats, rows, dialogues, unknown = [], [], [], []
    for where, item in items:
        if isinstance(item, list | tuple):
            chats += read_values(_numbered(where, item), reading, several or depth > 0, depth + 1)
            continue
        if not isinstance(item, dict):
            raise UserError(f"{where}: a single value is not a dialogue. {CONVERT}")
        try:
            taken = formats.recognise(item, reading.settings, written)
            found = taken.read(item) if taken else None if several else datasets.by_id(item)
        except _DAMAGE as error:
            raise _damaged(where, error) from error
        reading.formats.add(taken.name if taken else "records by id")
        if isinstance(found, dict):
            rows.append((where, found))
        elif found is not None:
            dialogues += [(where, each) for each in (found if isinstance(found, list) else [found])]
        elif taken or "role" in item or not any(item.values()):
            reading.skipped["notices and steps in which nobody speaks"] += 1
        else:
            unknown.append((where, list(item)))
    if unknown and not rows:  # Among messages, one that has no text is a picture or a tool's.
        where, keys = unknown[0]
        raise UserError(
            f"{where}: no key holds turns or text. Found: {', '.join(keys[:30])}. "
            f"If one does, set own.text_column. {CONVERT}"
        )
    reading.skipped["messages without text"] += len(unknown)
    if any(each.reply for _, each in dialogues):  # Among requests, a plain exchange is one too.
        dialogues += [(where, datasets.dialogue(row, reading.settings)) for where, row in rows]
        rows = []
    for where, dialogue in logs.whole_requests(dialogues):
        chats += _dialogue_chats(where, dialogue, reading, several or dialogue.single, depth + 1)
    return chats + _message_chats(rows, reading, listed) if rows else chats


def _is_plain(item: Any) -> bool:
    pair = isinstance(item, dict) and len(item) == 2 and "content" in item
    return pair and item.get("role") in ("user", "assistant", "system")


def holds_dialogues(sample: list[Located], reading: Reading) -> bool:
    """Whether most of these records are more than plain rows."""
    plain = 0
    for where, item in sample:
        try:
            found = isinstance(item, dict) and formats.recognise(item, reading.settings)
        except _DAMAGE as error:
            raise _damaged(where, error) from error
        plain += not found or found.read is dict
    return plain < len(sample) / 2


def _damaged(where: str, error: Exception) -> UserError:
    lacking = f"the record lacks a part ({error!r:.80}). {CONVERT}"
    return UserError(f"{where}: {error if isinstance(error, UserError) else lacking}")


def _numbered(where: str, values: Any) -> list[Located]:
    return [(f"{where}, item {number}", item) for number, item in enumerate(values, 1)]


def _dialogue_chats(
    where: str, dialogue: Dialogue, reading: Reading, listed: bool, depth: int
) -> list[Chat]:
    turns = dialogue.turns
    items = _numbered(where, turns) if isinstance(turns, list) else [(where, turns)]
    chats = (turns and read_values(items, reading, listed, depth)) or [Chat([])]
    if len(chats) != 1:
        return chats
    (chat,), columns = chats, scalars(dialogue.others)
    chat.system, header = roles.take_system(columns) or chat.system, tuple(columns)
    reading.unread.update(name for name in dialogue.others if is_sentence(columns.get(name, "")))
    if columns or not chat.row.where:
        chat.row = replace(chat.row, where=where, columns=columns | chat.row.columns)
        for meaning in ("conversation", "id", "date", "time", "position"):
            for name in candidates(header, meaning, reading.settings)[:1]:
                setattr(chat.row, meaning, columns[name])
    if dialogue.question or (chat.entries and dialogue.reply is not None):
        reply = read_values([(where, each) for each in dialogue.reply or ()], reading, True, depth)
        _add_ending(chat, dialogue.question, [each for one in reply for each in one.entries])
    reading.skipped["records without a message"] += not chat.entries
    return chats


def _add_ending(chat: Chat, question: str, reply: list[Entry]) -> None:
    """The question and the reply that a record keeps apart from its turns."""
    ending = [Entry(chat.row.where, question)] * bool(question)
    before = [each for entry in chat.entries for each in (entry, *entry.replies)] + ending
    spoken = [each for each in before if each.text and roles.is_turn(each)]
    names = [each.speaker for each in spoken if each.speaker]
    if spoken and spoken[0].text in (each.text for each in reply[:-1]):  # It repeats the turns.
        lacks_system = roles.is_turn(reply[0]) and not roles.is_turn(before[0])
        chat.entries = before[:1] if lacks_system else []
        ending, reply = reply[:-1], reply[-1:]
    elif reply and before[-1].text and roles.is_answerer(before[-1]):
        # After the whole conversation, a text is about it, or is its last turn again.
        reply = [each for each in reply if each.speaker and each.text != before[-1].text]
    for each in (*ending, *reply) if names or not chat.entries else ():
        # A message with no name is from whoever spoke before the last.
        other = roles.ASSISTANT if names else roles.USER
        each.speaker = each.speaker or next((n for n in names[::-1] if n != names[-1]), other)
        names.append(each.speaker)
    if chat.row.columns.get("label", "").lower() in ("true", "false"):  # It is of the reply alone.
        for each in before:
            each.learn = False
    for each in reply:
        each.logged, each.columns = True, each.columns | chat.row.columns
        each.learn = each.learn and roles.CONTEXT not in roles.marks(chat.row.columns)
    chat.row.logged = bool(reply)
    if chat.entries:
        chat.entries[-1].replies += (*ending, *reply)
    else:
        chat.entries = ending + reply


def _message_chats(items: list[Located], reading: Reading, listed: bool) -> list[Chat]:
    """Records that are each a message or an exchange."""
    if any(_nested_replies(item) for _, item in items):
        items = list(_with_parents(items))
    first: dict[str, str] = {}
    keys = dict.fromkeys(chain.from_iterable(item for _, item in items))
    spelling = {key: first.setdefault(plain_name(key), key) for key in keys}
    check_width(items[0][0], len(first))
    with located(items[0][0]):
        columns = find_columns(tuple(first.values()), reading.settings)
    rows, spoken = [], (columns.text, columns.reply)
    for where, item in items:
        cells = {}
        for key, value in item.items():
            if not isinstance(value, (dict, list)) or spelling[key] in spoken:
                cells[spelling[key]] = text_of(value)
            elif isinstance(value, dict):
                cells |= {spelling[key]: text_of(value, NAME_KEYS)} | scalars(value, f"{key}.")
        rows.append((where, cells))
    nested = candidates(tuple(rows[0][1]), "conversation", reading.settings)
    header = tuple(dict.fromkeys((*first.values(), *nested)))
    return row_chats(items[0][0], header, rows, reading, listed)


def _with_parents(items: list[Located]) -> Iterator[Located]:
    """Messages that hold their replies, as messages that point to their parent."""
    waiting, number = [(where, item, "") for where, item in reversed(items)], 0
    while waiting:
        where, item, parent = waiting.pop()
        links = {"id": f"m{(number := number + 1)}", "parent": parent}
        yield where, links | {key: item[key] for key in item if plain_name(key) not in links}
        waiting += [(where, reply, links["id"]) for reply in reversed(_nested_replies(item))]


def _nested_replies(item: Record) -> list[Record]:
    found = item.get("replies") or item.get("children")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []
