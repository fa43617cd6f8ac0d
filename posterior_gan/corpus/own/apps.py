"""Exports of chat apps, help desks and bots' frameworks."""

import html
import re

import ftfy

from posterior_gan.corpus.own import roles
from posterior_gan.corpus.own.datasets import is_message
from posterior_gan.corpus.own.table import Dialogue, Record
from posterior_gan.corpus.own.values import is_nested, text_of, unpacked, without, without_html
from posterior_gan.corpus.sheets import plain_name

_SLACK_SPEECH = (None, "bot_message", "me_message", "thread_broadcast", "file_share")
_SLACK_LINK = re.compile(r"<(?:mailto:|!)?([^<>|\s]+)(?:\|([^<>]*))?>")
_SPEAKERS = ("role", "speaker", "author", "sender", "from")
_CHATWOOT = {"0": "incoming", "1": "outgoing", "2": "activity", "3": "template"}


def chatgpt(record: Record) -> Dialogue:
    turns = []
    for node in _branch(record["mapping"], record["current_node"], "parent"):
        if message := node.get("message"):
            role = message["author"] if message.get("recipient") in (None, "all") else "tool"
            turns.append({"role": role, "text": (message.get("content") or {}).get("parts")})
    return Dialogue(turns, without(record, "mapping", "current_node"))


def is_open_webui(record: Record) -> bool:
    chat = record.get("chat")
    return isinstance(chat, dict) and isinstance(chat.get("history"), dict)


def open_webui(record: Record) -> Dialogue:
    history = record["chat"]["history"]
    turns = _branch(history["messages"], history["currentId"], "parentId")
    system = (record["chat"].get("params") or {}).get("system")
    return Dialogue(turns, without(record, "chat") | {"system_prompt": system})


def _branch(nodes: Record, last: str | None, parent: str) -> list[Record]:
    """Of a tree of regenerated answers, the branch that the user last saw."""
    nodes, branch = dict(nodes), []
    while node := nodes.pop(str(last), None):
        branch.append(node)
        last = node.get(parent)
    return branch[::-1]


def claude(record: Record) -> Record:
    return {"role": record["sender"], "text": record["content"] or record.get("text")}


def slack(record: Record) -> Record | None:
    text = _SLACK_LINK.sub(lambda link: link[2] or link[1], text_of(record["text"]))
    said = {
        "thread": record.get("thread_ts") or record.get("channel") or "channel",
        "speaker": record.get("user") or record.get("username") or record.get("bot_id"),
        "ts": record["ts"],
        "text": html.unescape(text),
    }
    return said if record.get("subtype") in _SLACK_SPEECH else None


def telegram(record: Record) -> Record | None:
    text = record.get("text")
    if isinstance(text, list):  # Pieces of one sentence, some of them bold or links.
        text = "".join(each["text"] if isinstance(each, dict) else each for each in text)
    said = {"speaker": record.get("from") or record.get("from_id"), "text": text}
    return None if record.get("type") == "service" else said


def messenger(record: Record) -> Record:
    """Meta writes each byte of UTF-8 as a character of its own."""
    return {key: ftfy.fix_encoding(v) if isinstance(v, str) else v for key, v in record.items()}


def discord(record: Record) -> Record | None:
    said = {key: record.get(key) for key in ("author", "timestamp", "content")}
    return said if record.get("type") in ("Default", "Reply") else None


def zendesk(record: Record) -> Dialogue:
    requester = record.get("requester_id") or record["requester"]["id"]
    turns = [
        without(each, "html_body", "plain_body")
        | {"speaker": "customer" if each["author_id"] == requester else "agent"}
        for each in record["comments"]
    ]
    return Dialogue(turns, without(record, "comments", "description"))  # That is the first comment.


def intercom(record: Record) -> Dialogue:
    first = record.get("source") or record["conversation_message"]
    first = first | {"part_type": "comment", "created_at": record.get("created_at")}
    turns = [first, *record["conversation_parts"]["conversation_parts"]]
    return Dialogue(turns, without(record, "source", "conversation_message", "conversation_parts"))


def intercom_part(record: Record) -> Record:
    return record | {"body": without_html(text_of(record["body"]))}


def chatwoot_kind(record: Record) -> str:
    kind = text_of(record.get("message_type")).removesuffix(".0")
    kind = _CHATWOOT.get(kind, kind) if "private" in record else kind
    return kind if kind in _CHATWOOT.values() else ""


def chatwoot(record: Record) -> Record | None:
    """Its agents have the sender type User. A template is an automatic greeting or survey."""
    said = without(record, "sender_type", "processed_message_content")
    said["message_type"] = kind = chatwoot_kind(record)
    speaker = {"incoming": "customer", "outgoing": "agent"}.get(kind)
    return {"speaker": speaker} | said if speaker else None


def rasa(record: Record) -> Dialogue:
    said = [each for each in record["events"] if each.get("event") in ("user", "bot")]
    return Dialogue(said, {"conversation": record["sender_id"], "slots": record.get("slots")})


def rasa_event(record: Record) -> Record:
    names = {"event": "speaker", "sender_id": "conversation"}
    return {names.get(key, key): value for key, value in without(record, "data").items()}


def is_langchain(record: Record) -> bool:
    return "lc" in record or (_type(record) in roles.KNOWN and record.keys().isdisjoint(_SPEAKERS))


def langchain(record: Record) -> Record:
    """A message as it is dumped, stored under `data`, or serialised under `kwargs`."""
    inner = record.get("kwargs") or record.get("data")
    fields = inner if isinstance(inner, dict) and "content" in inner else {}
    return {"speaker": _type(record)} | without(record, "id", "data", "kwargs", "lc") | fields


def _type(record: Record) -> str:
    name = record["id"][-1] if "lc" in record else record.get("type") or record.get("event")
    return plain_name(str(name)).removesuffix("chunk").removesuffix("message")


def is_stored(record: Record) -> bool:
    message = record.get("message")
    inner = unpacked(message) if is_nested(message) else None
    return isinstance(inner, dict) and is_message(inner)


def stored(record: Record) -> Record:
    """A row of a database, with a whole message in one column."""
    inner = unpacked(record["message"])
    return without(record, "message") | (langchain(inner) if is_langchain(inner) else inner)
