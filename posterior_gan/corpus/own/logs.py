"""Logs of the requests to a model: proxies, tracing tools, OpenAI's records and OpenTelemetry."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own import datasets
from posterior_gan.corpus.own.table import Dialogue, Located, Record
from posterior_gan.corpus.own.values import is_nested, text_of, unpacked, without
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

SENT = "(proxyserver)?request(body)?|input(s|items)?|(request|input)messages"
_WRAPPER = f"{SENT}|body|kwargs|args"
_OTHER_STEP = re.compile(r"tool|retriever|embedding|parser|prompt|event|guardrail|evaluator")
_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d+)\.(role|content)")
_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_CONTENT = ("gen_ai.input.", "gen_ai.output.m", "gen_ai.prompt", "gen_ai.completion")


def is_request(record: Record) -> bool:
    return "role" not in record and "instruction" not in record and bool(_wrapper(record, SENT))


def langsmith(run: Record, settings: Own) -> Dialogue | None:
    """It calls a project a session, and keeps the thread in a run's metadata."""
    return request(without(run, "session_id"), settings)


def request(record: Record, settings: Own) -> Dialogue | None:
    if _OTHER_STEP.fullmatch(text_of(record.get("run_type") or record.get("type")).lower()):
        return None
    output = record.get("output")
    if isinstance(record.get("input"), str) and isinstance(output, str) and output[:1] == '"':
        with suppress(ValueError):  # Langfuse writes even a plain text into its cell as JSON.
            record = record | {"output": json.loads(output)}
    while key := _wrapper(record, _WRAPPER):
        outer = {name: value for name, value in record.items() if name != key and value}
        record = _opened(unpacked(record[key])) | outer
    response = record["response"] if isinstance(record.get("response"), dict) else record
    found = {"system_prompt": record.get("instructions") or record.get("system")}
    if response.get("object") == "response":
        found |= {key: response.get(key) for key in ("previous_response_id", "conversation")}
        found["response_id"] = response.get("id")
    return datasets.dialogue(found | without(record, "instructions", "system"), settings)


def _wrapper(record: Record, names: str) -> str:
    keys = (key for key in record if re.fullmatch(names, plain_name(key)))
    return next((key for key in keys if is_nested(record[key])), "")


def _opened(sent: Any) -> Record:
    match sent:
        case [dict(first), *_] if not datasets.is_message(first):  # A function's arguments.
            return first
        case list() | {"role": _} | {"type": _, "content": _}:
            return {"messages": sent if isinstance(sent, list) else [sent]}
    match list(filter(None, sent.values())):
        case [str(only)] | [[str(only)]]:
            return {"prompt": only}
    return sent


def is_batch(record: Record) -> bool:
    return any(is_nested(record.get(key)) for key in ("body", "response", "error"))


def batch(record: Record, settings: Own) -> Dialogue | None:
    """A line of the input file, of the output file, or both."""
    if found := request(without(record, "id", "method", "url"), settings):
        found.request = text_of(record["custom_id"])
    return found


def otlp(record: Record) -> list[Dialogue]:
    return [
        span(each | {"resource": resource.get("resource")})
        for resource in record.get("resourceSpans") or record.get("resourceLogs") or ()
        for scope in resource.get("scopeSpans") or resource.get("scopeLogs") or ()
        for each in scope.get("spans") or scope.get("logRecords") or ()
    ]


def is_span(record: Record) -> bool:
    return any("gen_ai." in str(record.get(key)) for key in ("attributes", "event_name", "events"))


def span(record: Record) -> Dialogue:
    """A span or a log record. The conventions have kept messages in three places over time."""
    flat = {key.removeprefix("attributes."): value for key, value in record.items()}
    found = _attributes(record.get("resource") or {}) | flat | _attributes(record)
    turns, reply = [], []
    for event in (record, *unpacked(record.get("events") or [])):
        said = _attributes(event)
        found |= {key: value for key, value in said.items() if key.startswith("gen_ai.")}
        body = _value(event.get("body") or said.get("gen_ai.event.content")) or said
        name = event.get("eventName") or event.get("event_name") or said.get("event.name")
        if match := _EVENT.fullmatch(name := name or event.get("name") or ""):
            turns.append({"role": match[1], "content": unpacked(body).get("content")})
        elif name == "gen_ai.choice":
            reply.append(unpacked(body).get("message"))
    numbered: dict[tuple[str, int], Record] = defaultdict(dict)
    for match in filter(None, map(_NUMBERED.fullmatch, found)):
        numbered[match[1], int(match[2])][match[3]] = found[match[0]]
    for (side, _), message in sorted(numbered.items()):
        (turns if side == "prompt" else reply).append(message)
    turns = unpacked(found.get("gen_ai.input.messages") or found.get("gen_ai.prompt")) or turns
    reply = unpacked(found.get("gen_ai.output.messages") or found.get("gen_ai.completion")) or reply
    others = {key: value for key, value in found.items() if not key.startswith(_CONTENT)}
    others["system_prompt"] = unpacked(others.pop("gen_ai.system_instructions", None))
    name = found.get("spanId") or found.get("span_id") or found.get("context")
    others = without(others, "attributes", "resource", "body", "events", "gen_ai.event.content")
    reply = datasets.answer(reply[:1] if isinstance(reply, list) else reply)  # One for each choice.
    if isinstance(turns, str):
        turns = [{"role": "user", "content": turns}]
    return Dialogue(turns, others, reply=reply, request=text_of(name, ("spanid",)))


def _attributes(holder: Record) -> Record:
    found = unpacked(holder.get("attributes")) or {}
    return _value({"kvlistValue": {"values": found}}) if isinstance(found, list) else found


def _value(typed: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    match typed:
        case {"kvlistValue": inner}:
            return {each["key"]: _value(each.get("value")) for each in inner.get("values", ())}
        case {"arrayValue": inner}:
            return list(map(_value, inner.get("values", ())))
        case {"stringValue": inner} | {"intValue": inner} | {"doubleValue": inner}:
            return inner
    return typed.get("boolValue", typed) if isinstance(typed, dict) else typed


def whole_requests(parts: list[Located]) -> list[Located]:
    """Join a batch's input to its output, and a span to its events."""
    found: dict[str | int, Located] = {}
    for number, (where, part) in enumerate(parts):
        first = found.setdefault(part.request or number, (where, part))[1]
        if first is not part:
            if first.turns and part.turns and "custom_id" in part.others:
                raise UserError(f"{where}: another request has this custom_id. Read each apart.")
            if part.turns and part.turns != first.turns:
                first.turns = [*first.turns, *part.turns]
            first.question, first.reply = first.question or part.question, first.reply or part.reply
            first.others |= {key: value for key, value in part.others.items() if value}
    if any(each.reply for _, each in parts) and not any(e.turns or e.question for _, e in parts):
        raise UserError(
            f"{parts[0][0]}: there are replies, but not what they answer. Join a batch's input "
            "and output into one file, or log each request beside its response."
        )
    return list(found.values())
