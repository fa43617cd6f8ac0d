"""Exports of chat apps, rewritten as plain records of who said what."""

import html
import re
from collections import Counter
from typing import Any

from posterior_gan.corpus.own.values import Located, text_of

NOTICES = "notices of a chat app"
_SLACK_SPEECH = (None, "bot_message", "me_message", "thread_broadcast", "file_share")
_SLACK_LINK = re.compile(r"<(?:mailto:|!)?([^<>|\s]+)(?:\|([^<>]*))?>")

Record = dict[str, Any]


def plain_messages(items: list[Located], skipped: Counter[str]) -> list[Located]:
    found = [(where, _plain_message(item)) for where, item in items]
    kept = [(where, item) for where, item in found if item is not None]
    skipped[NOTICES] += len(found) - len(kept)
    return kept


def _plain_message(item: Record) -> Record | None:
    kind = item.get("type")
    if kind == "message" and "ts" in item and "text" in item:
        return _slack(item)
    if "date_unixtime" in item or "text_entities" in item or "actor_id" in item:
        return _telegram(item) if kind != "service" else None
    if "isPinned" in item and "author" in item:  # DiscordChatExporter.
        said = {key: item.get(key) for key in ("author", "timestamp", "content")}
        return said if kind in ("Default", "Reply") else None
    if "sender" in item and "uuid" in item and isinstance(item.get("content"), list):  # Claude.
        return {"role": item["sender"], "text": item["content"] or item.get("text")}
    if item.get("channel") == "analysis" and item.get("role") == "assistant":  # Its reasoning.
        return item | {"role": "tool"}
    return item


def _slack(item: Record) -> Record | None:
    if item.get("subtype") not in _SLACK_SPEECH:
        return None
    text = _SLACK_LINK.sub(lambda link: link[2] or link[1], text_of(item["text"]))
    return {
        "thread": item.get("thread_ts") or item.get("channel") or "channel",
        "speaker": item.get("user") or item.get("username") or item.get("bot_id"),
        "ts": item["ts"],
        "text": html.unescape(text),
    }


def _telegram(item: Record) -> Record:
    text = item.get("text")
    if isinstance(text, list):  # Pieces of one sentence, some of them bold or links.
        text = "".join(
            str(each.get("text", "") if isinstance(each, dict) else each) for each in text
        )
    return {"speaker": item.get("from") or item.get("from_id"), "text": text}
