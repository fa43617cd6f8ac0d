"""The formats of a record, from JSON, Parquet or a row. The first that fits is taken."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from posterior_gan.corpus.own import apps, datasets, logs
from posterior_gan.corpus.own.columns import find_columns
from posterior_gan.corpus.own.table import Dialogue, Reading, Record
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

MESSAGES, EXCHANGES = "a message a row", "an exchange a row"


class Format(NamedTuple):
    name: str
    keys: str  # Patterns, each of which the plain name of one of a record's keys must match.
    # Gives a flat message or exchange, dialogues, or None for a record in which nobody speaks.
    read: Callable[[Record], Record | Dialogue | list[Dialogue] | None]
    fits: Callable[[Record], object] = bool


def recognise(record: Record, settings: Own, written: bool = True) -> Format | None:
    """With `written`, a string may hold a list or a transcript."""
    flat = not written and {list, dict}.isdisjoint(map(type, record.values()))
    for each in _with_keys(tuple(record), settings, written, flat):
        if each.fits(record):
            return each
    return None


def name_taken(reading: Reading) -> str | None:
    """The format of a file: the most particular of those that its records took."""
    names = [each.name for each in _formats(reading.settings, True)] + sorted(reading.formats)
    return next((name for name in names if name in reading.formats), None)


@lru_cache(maxsize=1024)
def _with_keys(header: tuple[str, ...], settings: Own, written: bool, flat: bool) -> list[Format]:
    names, found = "\n".join(map(plain_name, header)), []
    for each in _formats(settings, written):
        if each.keys and all(re.search(f"(?m)^({key})$", names) for key in each.keys.split()):
            found.append(each)
        elif not each.keys and (not flat or each.fits(dict.fromkeys(header))):
            found.append(each._replace(fits=bool) if flat else each)  # Its keys settle it.
    return found


def _formats(settings: Own, written: bool) -> tuple[Format, ...]:
    dialogue = partial(datasets.dialogue, settings=settings)
    request = partial(logs.request, settings=settings)
    batch = partial(logs.batch, settings=settings)
    has_turns = partial(datasets.turns_key, settings=settings, written=written)
    has_reply = partial(datasets.has_reply, settings=settings, written=written)
    return (
        Format("OpenTelemetry", "resource(spans|logs)", logs.otlp),
        Format("OpenTelemetry", "(attributes)?genai.+", logs.span),
        Format("OpenTelemetry", "attributes|eventname", logs.span, logs.is_span),
        Format("OpenAI batch", "customid body|response", batch, logs.is_batch),
        Format("LangSmith", "runtype inputs", partial(logs.langsmith, settings=settings)),
        Format("OpenAI Responses", "object output", request, _is("object", "response")),
        Format("requests and replies", logs.SENT, request, logs.is_request),
        Format("ChatGPT", "mapping currentnode", apps.chatgpt),
        Format("Open WebUI", "chat", apps.open_webui, apps.is_open_webui),
        Format("Claude", "sender uuid content", apps.claude),
        Format("Slack", "type ts text", apps.slack, _is("type", "message")),
        Format("Telegram", "dateunixtime|textentities|actorid", apps.telegram),
        Format("Messenger", "sendername timestampms", apps.messenger),
        Format("Discord", "ispinned author", apps.discord),
        Format("Zendesk", "comments requester(id)?", apps.zendesk, _has_list("comments")),
        Format("Intercom", "conversationparts", apps.intercom),
        Format("Intercom", "parttype body", apps.intercom_part),
        Format("Chatwoot", "messagetype content", apps.chatwoot, apps.chatwoot_kind),
        Format("Rasa", "events senderid", apps.rasa, _has_list("events")),
        Format("Rasa", "event timestamp", apps.rasa_event, _is("event", "user", "bot")),
        Format("LangChain", "type|event", apps.langchain, apps.is_langchain),
        Format("LangChain", "message", apps.stored, apps.is_stored),
        Format("Harmony", "role channel", lambda _: None, _is("channel", "analysis")),
        Format("pandas", "columns data", datasets.data_frame, _has_list("columns")),
        Format("pandas", "", datasets.data_frame, datasets.is_column_frame),
        Format("PersonaChat", "utterances", datasets.persona_chat, datasets.is_persona_chat),
        Format("a column a turn", datasets.NUMBERED, datasets.numbered, datasets.is_numbered),
        Format("questions and answers", datasets.PAIRED, datasets.paired, datasets.is_paired),
        Format("requests and replies", "", dialogue, has_reply),
        Format("a dialogue a record", "", dialogue, has_turns),
        Format(EXCHANGES, "", dict, lambda record: find_columns(tuple(record), settings).reply),
        Format(MESSAGES, "", dict, lambda record: find_columns(tuple(record), settings).text),
        Format("OpenTelemetry", "spanid|context attributes|traceid", lambda _: None),
    )


def _is(key: str, *values: str) -> Callable[[Record], bool]:
    return lambda record: record.get(key) in values


def _has_list(key: str) -> Callable[[Record], bool]:
    return lambda record: isinstance(record.get(key), list)
