"""JSON and JSON Lines: lists of turns, chat messages, or one message a record."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.own.columns import Columns, find_columns
from posterior_gan.corpus.own.messages import refuse_overlooked, to_dialogues, with_repeating_id
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.corpus.text import read_text
from posterior_gan.params.schema import Own

MAX_DEPTH = 20
_MAX_KEYS = 1000
_LISTS = (
    *("messages", "turns", "utterances", "dialogue", "dialog", "conversation", "chat"),
    *("conversations", "dialogues", "dialogs", "chats", "data", "items", "records", "results"),
)
# Where an object keeps its text, and where one that stands for a speaker or a chat keeps its name.
_TEXT_KEYS, _NAME_KEYS = ("text", "content", "body", "parts", "value"), ("role", "name", "id")
_SHAPES = 'Give a list of turns, or "messages" that each have a "role" and a "content".'
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

Located = tuple[str, Any]  # Where a value is, for messages, and the value.


def read_json_records(path: Path, settings: Own, skipped: Counter[str]) -> Iterator[Dialogue]:
    values = list(_documents(path))
    if len(values) == 1 and not _is_message(values[0], settings):
        return _from_value(str(path), values[0][1], settings, skipped, 0)
    return _from_list(values, settings, skipped, 0)


def _documents(path: Path) -> Iterator[Located]:
    """One value, or one after another as in JSON Lines. Numbers stay as they were written."""
    text = read_text(path)
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
    start, end, line = 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UserError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON "
                f"({error.msg}). Correct it, or export the file again."
            ) from error
        except RecursionError as error:
            raise UserError(_too_deep(f"{path}, line {line}")) from error
        yield f"{path}, line {line}", value


def _from_value(
    where: str, value: Any, settings: Own, skipped: Counter[str], depth: int, listed: bool = False
) -> Iterator[Dialogue]:
    """`listed` says that the value is one of several, and so at most one dialogue's worth."""
    if depth > MAX_DEPTH:
        raise UserError(_too_deep(where[:200]))
    if isinstance(value, list):
        items = [(f"{where}, item {place}", item) for place, item in enumerate(value, 1)]
        skipped["empty dialogues"] += not items
        return _from_list(items, settings, skipped, depth, listed)
    if not isinstance(value, dict):
        raise UserError(f"{where}: a single value is not a dialogue. {_SHAPES}")
    nested = {plain_name(key): item for key, item in value.items() if isinstance(item, list | dict)}
    for name in _LISTS:
        if name in nested:
            found = _from_value(where, nested[name], settings, skipped, depth + 1, listed)
            columns = _columns(where, tuple(value), settings)
            place = columns.serial if columns.conversation is None else columns.conversation
            own_id = None if place is None else _text(list(value.values())[place], _NAME_KEYS)
            return (replace(each, conversation=each.conversation or own_id) for each in found)
    by_id = value and all(isinstance(item, list | dict) for item in value.values())
    if by_id and not listed:
        items = [(f"{where}, key {key[:40]}", item) for key, item in value.items()]
        return _from_list(items, settings, skipped, depth)
    raise UserError(
        f"{where}: no key holds turns or text. Found: {', '.join(list(value)[:30])}. {_SHAPES} "
        "For another name of the text, set own.text_column."
    )


def _from_list(
    items: list[Located], settings: Own, skipped: Counter[str], depth: int, listed: bool = False
) -> Iterator[Dialogue]:
    filled = [(where, item) for where, item in items if item is not None and item != {}]
    skipped["messages without text"] += len(items) - len(filled)
    if not any(isinstance(item, list | dict) for _, item in filled):
        turns = [turn for _, item in filled if (turn := _text(item))]
        skipped["messages without text"] += len(filled) - len(turns)
        if turns:
            yield Dialogue(turns)
    elif any(_is_message(item, settings) for item in filled):
        yield from _from_messages(filled, settings, skipped, listed)
    else:
        for where, item in filled:
            yield from _from_value(where, item, settings, skipped, depth + 1, listed=True)


def _from_messages(
    items: list[Located], settings: Own, skipped: Counter[str], listed: bool
) -> Iterator[Dialogue]:
    for where, item in items:
        if not isinstance(item, dict) or _holds_turns(item):
            raise UserError(f"{where}: not a message, though its neighbours are. {_SHAPES}")
    records = [{plain_name(key): value for key, value in item.items()} for _, item in items]
    header = tuple(dict.fromkeys(key for record in records for key in record))
    if len(header) > _MAX_KEYS:
        raise UserError(f"{items[0][0]}: the messages have over {_MAX_KEYS} keys. {_SHAPES}")
    columns = _columns(items[0][0], header, settings)
    inner = [_TEXT_KEYS if at == columns.text else _NAME_KEYS for at in range(len(header))]
    rows = [(at, list(map(_text, map(each.get, header), inner))) for at, each in enumerate(records)]
    columns = with_repeating_id(columns, rows)
    if not listed:
        with located(items[0][0]):
            refuse_overlooked(header, rows, columns, settings)
    return to_dialogues(rows, columns, settings.day_first, lambda at: items[at][0], skipped)


def _is_message(value: Located, settings: Own) -> bool:
    where, item = value
    if not isinstance(item, dict) or _holds_turns(item):
        return False
    return _columns(where, tuple(item), settings).text is not None


def _holds_turns(item: dict[str, Any]) -> bool:
    lists = (key for key, value in item.items() if isinstance(value, list))
    return any(plain_name(key) in _LISTS for key in lists)


def _columns(where: str, header: tuple[str, ...], settings: Own) -> Columns:
    with located(where):
        return find_columns(header, settings)


def _text(value: Any, keys: tuple[str, ...] = _TEXT_KEYS, depth: int = 0) -> str:
    """A value as text. Chat formats wrap text in parts, and a speaker in an object."""
    if isinstance(value, list) and depth < MAX_DEPTH:
        return " ".join(filter(None, (_text(part, keys, depth + 1) for part in value)))
    if isinstance(value, dict) and depth < MAX_DEPTH:
        fields = {plain_name(key): part for key, part in value.items()}
        if str(fields.get("type"))[:4].lower() == "tool":
            return ""
        return _text(next((fields[key] for key in keys if key in fields), None), keys, depth + 1)
    if isinstance(value, bool):
        return json.dumps(value)
    return _SURROGATE.sub("\ufffd", value).strip() if isinstance(value, str) else ""


def _too_deep(where: str) -> str:
    return f"{where}: nested more than {MAX_DEPTH} levels deep, the limit. {_SHAPES}"
