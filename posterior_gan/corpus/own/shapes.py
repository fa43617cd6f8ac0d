"""Tell what a nested value is: a message, a dialogue, or turns in one of their usual forms."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.own import apps, labels, layouts
from posterior_gan.corpus.own.columns import EARLIER, MANY, ONE, PERHAPS, candidates, find_columns
from posterior_gan.corpus.own.values import (
    Located,
    is_written_list,
    text_of,
    unpacked,
)
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

SHAPES = 'Give a list of turns, or "messages" that each have a "role" and a "content".'

Record = dict[str, Any]


def are_dialogues(sample: list[Located], settings: Own) -> bool:
    """Whether most of these records each hold a dialogue."""
    found = (
        layouts.with_turns(at, each, settings) for at, each in sample if isinstance(each, dict)
    )
    return sum(bool(turns_key(each, settings)) for each in found) > len(sample) / 2


def with_nested_replies(items: list[Located]) -> Iterator[Located]:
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


def turns_key(record: Record, settings: Own) -> str | None:
    keys = {plain_name(str(key)): key for key in record}
    header = tuple(map(str, record))
    texts = [record.get(header[at]) for at in candidates(header, "text", settings)]
    # Beside a text, an object called "chat" or "data" describes the message.
    kinds = list if any(isinstance(each, str) for each in texts) else list | dict
    for name in (*ONE, *MANY):
        if name in keys and isinstance(record[keys[name]], kinds):
            return keys[name]
    speakers = (header[at] for at in candidates(header, "speaker", settings))
    # Beside a speaker's text, a list is that message's parts or its context.
    spoken = texts and any(
        not (isinstance(record.get(key), list) or is_written_list(record.get(key)) or key == "name")
        for key in speakers
    )
    names = (plain_name(settings.text_column or ""), *ONE, *MANY, *PERHAPS)
    for name in (name for name in names if name and name in keys):
        value = record[keys[name]]
        if spoken and name not in (*ONE, *MANY, "transcript"):
            continue
        if isinstance(value, list) and (name in EARLIER or value) and not _are_parts(value):
            return keys[name]
        if isinstance(value, dict) and "replies" in value:
            return keys[name]
        if isinstance(value, str) and (is_written_list(value) or labels.holds_dialogue(value)):
            return keys[name]
    return None


def is_message(value: Located, settings: Own) -> bool:
    where, item = value
    if not isinstance(item, dict) or holds_list(item):
        return False
    with located(where):
        plain = apps.plain_messages([value], Counter())
        header = tuple(map(str, plain[0][1] if plain else item))
        return find_columns(header, settings).text is not None


def holds_list(item: Record) -> bool:
    lists = (key for key, value in item.items() if isinstance(value, list))
    return any(plain_name(str(key)) in (*ONE, *MANY) for key in lists)


def _are_parts(value: list[Any]) -> bool:
    """The pieces of one message, such as text and an image."""
    kinds = (str(each.get("type")) for each in value if isinstance(each, dict) and len(each) < 3)
    return any(kind.endswith("text") for kind in kinds)


def are_records(value: Any) -> bool:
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


def with_speakers(where: str, turns: Any, record: Record, settings: Own) -> Any:
    """Turns whose speakers are in a list beside them, as messages."""
    if isinstance(turns, list) and all(isinstance(each, str) for each in turns):
        header = tuple(record)
        plural = [at for at, key in enumerate(header) if plain_name(key) in ("speakers", "roles")]
        for at in (*candidates(header, "speaker", settings), *plural):
            names = unpacked(where, record[header[at]])
            if isinstance(names, list) and len(names) == len(turns):
                return [{"speaker": s, "text": t} for s, t in zip(names, turns, strict=True)]
    return turns


def flat(where: str, turns: list[Any]) -> list[Any]:
    """One dialogue's turns, which may come in exchanges or in runs of one speaker."""
    if not turns or not all(isinstance(each, list | tuple) for each in turns):
        return turns
    if _are_pairs(turns) and not any(isinstance(each, dict) for pair in turns for each in pair):
        if _are_spoken(turns, one_dialogue=True):
            return [{"speaker": name, "text": text} for name, text in turns]
        return [{"prompt": prompt, "reply": reply} for prompt, reply in turns]
    runs = [each for run in turns for each in run]
    if not are_records(runs):
        raise UserError(f"{where}: a turn is a list, but not of a speaker and a text. {SHAPES}")
    return runs


def as_records(items: list[Located]) -> list[Located]:
    """Pairs of a speaker and a text, in lists or as a key and its value, as messages."""
    values = [item for _, item in items]
    if _are_pairs(values) and _are_spoken(values, one_dialogue=False):
        return [(where, {"speaker": name, "text": text}) for where, (name, text) in items]
    if _are_labelled(values):
        pairs = ((where, *pair) for where, item in items for pair in item.items())
        return [(where, {"speaker": name, "text": text}) for where, name, text in pairs]
    return items
