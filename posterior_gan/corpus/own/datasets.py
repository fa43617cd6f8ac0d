"""Records as data sets have them: the turns under one key, and perhaps a last reply beside."""

import re
from functools import lru_cache
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own import labels, values
from posterior_gan.corpus.own.columns import EARLIER, MANY, ONE, PERHAPS, candidates
from posterior_gan.corpus.own.table import Dialogue, Record
from posterior_gan.corpus.own.values import is_written_list, text_of, unpacked, without
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

NUMBERED = r"(?:turn|utterance|message|msg)(\d{1,3})"
PAIRED = r"(prompt|instruction|question|quer|request|input).* (repl|response|answer|output).*"
_ENVELOPES = (
    *("choices", "candidates", "generations", "body", "messages", "message", "output", "response"),
    *("answer", "reply", "content", "completion", "result", "text", "output_text"),
)


def turns_key(record: Record, settings: Own, written: bool = True) -> str:
    for key, name in _turn_keys(tuple(record), settings):
        value = record[key]
        if isinstance(value, str):
            fits = written and (is_written_list(value) or labels.holds_dialogue(value))
        elif isinstance(value, list):
            fits = not values.are_parts(value) and (bool(value) or name in (*ONE, *MANY, *EARLIER))
        else:  # Beside a text, an object called "chat" or "data" describes the message.
            named = name in (*ONE, *MANY) and not isinstance(_get(record, "text", settings), str)
            fits = isinstance(value, dict) and ("replies" in value or named)
        if fits and (name in (*ONE, *MANY, "transcript") or not _has_speaker(record, settings)):
            return key
    return ""


@lru_cache(maxsize=1024)
def _turn_keys(header: tuple[str, ...], settings: Own) -> list[tuple[str, str]]:
    keys = {plain_name(key): key for key in header}
    names = (*ONE, *MANY, plain_name(settings.text_column or ""), *PERHAPS)
    return [(keys[name], name) for name in names if name and name in keys]


def _has_speaker(record: Record, settings: Own) -> bool:
    """Beside a speaker's text, a list is that message's parts or its context."""
    header = tuple(record)
    names = (record[key] for key in candidates(header, "speaker", settings) if key != "name")
    listed = (isinstance(each, list) or is_written_list(each) for each in names)
    return bool(candidates(header, "text", settings)) and not all(listed)


def _get(record: Record, meaning: str, settings: Own) -> Any:
    return next((record[key] for key in candidates(tuple(record), meaning, settings)), None)


def has_reply(record: Record, settings: Own, written: bool) -> bool:
    reply = _get(record, "reply", settings)
    asked = values.is_nested(reply) and _get(record, "prompt", settings)
    return bool(asked or (reply and turns_key(record, settings, written)))


def dialogue(record: Record, settings: Own) -> Dialogue:
    header, key = tuple(record), turns_key(record, settings)
    prompts, texts, replies = (
        [each for each in candidates(header, meaning, settings) if each != key and record[each]]
        for meaning in ("prompt", "text", "reply")
    )
    if key == "chosen" and prompts:
        key, replies = "", [key]
    name, asked = plain_name(key), []
    turns = _with_speakers(unpacked(record.get(key, [])), record, settings)
    if isinstance(turns, list) and name not in MANY:
        turns = as_messages(turns, single=True)
    if not key or name in EARLIER:
        asked = [each for each in (*prompts, *texts) if each not in replies[:1]][:1]
        asked += ["input"] * (asked == ["instruction"])  # An instruction may go on there.
    elif "question" in prompts and replies[:1] == ["answer"]:  # They are about the conversation.
        replies = []
    others = without(record, key, *asked, *replies[:1], "rejected")
    if replies[:1] == ["completion"] and text_of(record.get("label")) in ("0", "1"):
        others["label"] = text_of(record["label"]) == "1"
    question = "\n".join(filter(None, (text_of(record.get(each)) for each in asked)))
    reply = answer(record[replies[0]]) if replies else None
    return Dialogue(turns, others, question, reply, name not in (*MANY, "messages", "utterances"))


def answer(value: Any) -> list[Any]:
    """The messages of a reply, out of whatever an API or a framework wrapped them in."""
    if values.is_nested(value) or is_written_list(value):
        value = unpacked(value)
    if isinstance(value, list):
        if values.are_parts(value):
            return [text_of(value)]
        if all(isinstance(each, str) for each in value):  # Several answers to choose from.
            return value[:1]
        return [message for each in value for message in answer(each)]
    if not isinstance(value, dict) or is_message(value):
        return [value] if value else []
    only = [key for key in value if len(value) == 1 and key != "error"]
    key = next((key for key in (*_ENVELOPES, *only) if value.get(key)), None)
    if key is None or not values.is_spoken(value):
        return []
    inner = value[key][0] if key in _ENVELOPES[:3] else value[key]  # The first of the choices.
    return [inner] if isinstance(inner, str) else answer(inner)


def is_message(record: Record) -> bool:
    typed = "type" in record and ("content" in record or "data" in record)
    return typed or not record.keys().isdisjoint(("role", "from", "speaker", "lc"))


def _with_speakers(turns: Any, record: Record, settings: Own) -> Any:
    """Turns whose speakers are in a list beside them, as messages."""
    if isinstance(turns, list) and all(isinstance(each, str) for each in turns):
        plural = [key for key in record if plain_name(key) in ("speakers", "roles")]
        for key in (*candidates(tuple(record), "speaker", settings), *plural):
            names = unpacked(record[key])
            if isinstance(names, list) and len(names) == len(turns):
                return [{"speaker": s, "text": t} for s, t in zip(names, turns, strict=True)]
    return turns


def as_messages(turns: list[Any], single: bool) -> list[Any]:
    """Turns that come as pairs, as {"customer": "Hello"}, or in runs of one speaker."""
    if all(isinstance(each, dict) and len(each) == 1 for each in turns):
        pairs = [pair for each in turns for pair in each.items()]
        spoken = len({str(name).casefold() for name, _ in pairs}) > 1 and _are_spoken(pairs, False)
        return [{"speaker": name, "text": text} for name, text in pairs] if spoken else turns
    if not all(isinstance(each, list | tuple) for each in turns):
        return turns
    if _are_spoken(turns, single):
        return [{"speaker": name, "text": text} for name, text in turns]
    if single and all(isinstance(each, dict) for run in turns for each in run):
        return [each for run in turns for each in run]
    if single and any(len(each) != 2 for each in turns):
        raise UserError("a turn is a list, but not of a speaker and a text. Make it one.")
    return [{"prompt": prompt, "reply": reply} for prompt, reply in turns] if single else turns


def _are_spoken(pairs: list[Any], single: bool) -> bool:
    if any(len(each) != 2 or isinstance(each[0], list | dict) for each in pairs):
        return False
    return labels.are_speakers([text_of(name) for name, _ in pairs], single)


def by_id(record: Record) -> Dialogue | None:
    """Dialogues by their ids, messages by theirs, or the splits of a data set."""
    if not all(isinstance(each, list | dict) for each in record.values()):
        return None
    rows = [{"id": k} | (v if isinstance(v, dict) else {"dialogues": v}) for k, v in record.items()]
    return Dialogue(rows, {}, single=False)


def is_column_frame(record: Record) -> bool:
    """What pandas writes by default: {column: {row: value}}."""
    first = next(iter(record.values()), None)
    if not (isinstance(first, dict) and first and all(map(str.isdecimal, map(str, first)))):
        return False
    return all(isinstance(each, dict) and each.keys() == first.keys() for each in record.values())


def data_frame(record: Record) -> Dialogue:
    if is_column_frame(record):
        rows = [{name: record[name][row] for name in record} for row in next(iter(record.values()))]
    else:
        rows = [dict(zip(map(str, record["columns"]), row, strict=True)) for row in record["data"]]
    return Dialogue(rows, {}, single=False)


def is_persona_chat(record: Record) -> bool:
    match unpacked(record.get("utterances")):
        case [*_, {"history": list(), "candidates": list()}]:
            return True
    return False


def persona_chat(record: Record) -> Dialogue:
    """Each step repeats the turns so far, and its last candidate is the true reply."""
    last = unpacked(record["utterances"])[-1]
    turns = [turn for turn in last["history"] + last["candidates"][-1:] if turn != "__ SILENCE __"]
    return Dialogue(turns, without(record, "utterances"))


def _numbered_keys(record: Record) -> list[str]:
    names = ((re.fullmatch(NUMBERED, plain_name(key)), key) for key in record)
    return [key for _, key in sorted((int(match[1]), key) for match, key in names if match)]


def is_numbered(record: Record) -> bool:
    keys = _numbered_keys(record)
    return len(keys) > 1 and all(isinstance(record[key], str | None) for key in keys)


def numbered(record: Record) -> Dialogue:
    keys = _numbered_keys(record)
    return Dialogue([record[key] for key in keys if record[key]], without(record, *keys))


def _paired_keys(record: Record) -> list[str]:
    lists = [key for key in record if isinstance(record[key], list) or is_written_list(record[key])]
    return [k for side in PAIRED.split() for k in lists if re.fullmatch(side, plain_name(k))]


def is_paired(record: Record) -> bool:
    sides = [unpacked(record[key]) for key in _paired_keys(record)]
    texts = all(isinstance(each, str) for side in sides for each in side)
    return len(sides) == 2 and len(sides[0]) == len(sides[1]) and texts


def paired(record: Record) -> Dialogue:
    keys = _paired_keys(record)
    pairs = zip(*(unpacked(record[key]) for key in keys), strict=True)
    return Dialogue([{"prompt": a, "reply": b} for a, b in pairs], without(record, *keys))
