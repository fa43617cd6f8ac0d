"""Records that spread their turns over several keys, rewritten with one list of turns."""

import re
from typing import Any

from posterior_gan.corpus.own.columns import candidates
from posterior_gan.corpus.own.values import is_written_list, unpacked
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

_NUMBERED_TURN = re.compile(r"(?:turn|utterance|message|msg)(\d{1,3})")

Record = dict[str, Any]


def with_turns(where: str, record: Record, settings: Own) -> Record:
    """A record in none of these layouts stays as it is."""
    return (
        _chatgpt(record)
        or _data_frame(record)
        or _persona_chat(where, record)
        or _wrapped_prompt(where, record)
        or _numbered_columns(record)
        or _parallel_lists(where, record, settings)
        or record
    )


def _chatgpt(record: Record) -> Record | None:
    """A tree, of which the user saw the branch that ends at `current_node`."""
    nodes, name = record.get("mapping"), record.get("current_node")
    if not isinstance(nodes, dict) or not isinstance(name, str):
        return None
    nodes, branch = dict(nodes), []
    while isinstance(node := nodes.pop(str(name), None), dict):
        name, message = node.get("parent"), node.get("message")
        if isinstance(message, dict) and isinstance(content := message.get("content"), dict):
            to_a_tool = message.get("recipient") not in (None, "all")
            role = "tool" if to_a_tool else message.get("author")
            branch.append({"role": role, "text": content.get("parts")})
    return {"id": record.get("conversation_id") or record.get("id"), "messages": branch[::-1]}


def _data_frame(record: Record) -> Record | None:
    """What pandas writes by default, {column: {row: value}}, and with orient="split"."""
    header, rows = record.get("columns"), record.get("data")
    if isinstance(header, list) and isinstance(rows, list):
        if not all(isinstance(row, list) for row in rows):
            return None
        return {"data": [dict(zip(map(str, header), row, strict=False)) for row in rows]}
    first = next(iter(record.values()), None)
    if not (isinstance(first, dict) and first and all(str(row).isdecimal() for row in first)):
        return None
    columns = record.values()
    if not all(isinstance(each, dict) and each.keys() == first.keys() for each in columns):
        return None
    return {"data": [{name: record[name][row] for name in record} for row in first]}


def _persona_chat(where: str, record: Record) -> Record | None:
    """Each step repeats the turns so far, and its last candidate is the true reply."""
    steps = unpacked(where, record.get("utterances"))
    last = steps[-1] if isinstance(steps, list) and steps else None
    if not isinstance(last, dict):
        return None
    history, replies = last.get("history"), last.get("candidates")
    if not (isinstance(history, list) and isinstance(replies, list)):
        return None
    turns = [turn for turn in (*history, *replies[-1:]) if turn != "__ SILENCE __"]
    return record | {"utterances": turns}


def _wrapped_prompt(where: str, record: Record) -> Record | None:
    """OpenAI's preference data keeps the turns so far under "input"."""
    inner = record.get("input")
    if isinstance(inner, str) and inner.startswith("messages", 2):
        inner = unpacked(where, inner)
    if not (isinstance(inner, dict) and "messages" in inner):
        return None
    return record | {"input": None, "messages": inner["messages"]}


def _numbered_columns(record: Record) -> Record | None:
    """turn_1, turn_2 and so on."""
    names = ((_NUMBERED_TURN.fullmatch(plain_name(str(key))), key) for key in record)
    keys = [key for _, key in sorted((int(match[1]), key) for match, key in names if match)]
    if len(keys) < 2 or not all(isinstance(record[key], str | None) for key in keys):
        return None
    others = {key: value for key, value in record.items() if key not in keys}
    return others | {"turns": [record[key] for key in keys if record[key]]}


def _parallel_lists(where: str, record: Record, settings: Own) -> Record | None:
    """A list of questions beside a list of answers."""
    header = tuple(map(str, record))
    keys = [
        header[at] for name in ("prompt", "reply") for at in candidates(header, name, settings)[:1]
    ]
    sides = [record.get(key) for key in keys]
    if len(keys) < 2 or not all(isinstance(each, list) or is_written_list(each) for each in sides):
        return None
    prompts, replies = (unpacked(where, each) for each in sides)
    texts = all(isinstance(each, str) for each in (*prompts, *replies))
    if not texts or len(prompts) != len(replies) or plain_name(keys[0]) == "context":
        return None
    others = {key: value for key, value in record.items() if key not in keys}
    return others | {
        "turns": [{"prompt": a, "reply": b} for a, b in zip(prompts, replies, strict=True)]
    }
