"""Logs of a deployed bot, as proxies, tracing tools and help desks export them."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_files import BOTH, FERRY, KETTLE, as_csv, as_lines, read_dialogues, read_turns, said
from toys import PARAMS

from posterior_gan.common.errors import UserError
from posterior_gan.corpus import own
from posterior_gan.corpus.own.formats import name_taken
from posterior_gan.corpus.own.table import Reading

A, B, C, D = KETTLE
LONG = [*KETTLE, "For how long?", "Overnight.", "And then?", "Rinse it twice."]
KIND = "Be kind to everyone."


def chat(turns, system=False):
    spoken = [{"role": role, "content": text} for role, text in said(turns)]
    return [{"role": "system", "content": KIND}] * system + spoken


def choices(text):
    return {"choices": [{"message": {"role": "assistant", "content": t}} for t in (text, "No.")]}


def parts(turns):
    return [{"role": r, "parts": [{"type": "text", "content": text}]} for r, text in said(turns)]


def typed(value):
    """As OTLP's JSON writes a value."""
    if isinstance(value, dict):
        return {"kvlistValue": {"values": listed(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {"stringValue": value}


def listed(attributes):
    return [{"key": key, "value": typed(value)} for key, value in attributes.items()]


def gen_ai(session, turns, written=json.dumps):
    return {
        "gen_ai.conversation.id": session,
        "gen_ai.system_instructions": written([{"type": "text", "content": KIND}]),
        "gen_ai.input.messages": written(parts(turns)[:-1]),
        "gen_ai.output.messages": written(parts(turns)[-1:]),
    }


def spans(*found):
    web = {"spanId": "0", "name": "GET /chat", "attributes": listed({"http.route": "/chat"})}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [web, *found]}]}]}


def events(turns):
    sent = chat(turns[:-1], True)
    found = [(f"gen_ai.{each['role']}.message", {"content": each["content"]}) for each in sent]
    return [*found, ("gen_ai.choice", {"index": "0", "message": {"content": turns[-1]}})]


def log_records(turns):
    found = [{"spanId": turns[-1], "eventName": n, "body": typed(b)} for n, b in events(turns)]
    return [{"resourceLogs": [{"scopeLogs": [{"logRecords": [each]}]}]} for each in found]


def serialised(role, text):
    kind = {"system": "SystemMessage", "user": "HumanMessage", "assistant": "AIMessage"}[role]
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": {"content": text}}


def output(text):
    said = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    return [
        {"type": "reasoning", "id": "r", "summary": []},
        {"type": "message", "role": "assistant", "id": "m", "content": [said]},
    ]


# Each makes the records of one request, from its session and its turns.
LOGS = {
    "requests and replies: proxy": lambda s, t: [
        {"metadata": {"session_id": s}, "messages": chat(t[:-1], True), "response": choices(t[-1])}
    ],
    "requests and replies: a session made up for each": lambda s, t: [
        {"session_id": t[-1], "messages": chat(t[:-1], True), "response": choices(t[-1])}
    ],
    "requests and replies: Anthropic": lambda s, t: [
        {
            "request": {"system": [{"type": "text", "text": KIND}], "messages": chat(t[:-1])},
            "response": {"role": "assistant", "content": [{"type": "text", "text": t[-1]}]},
        }
    ],
    "requests and replies: bodies": lambda s, t: [
        {"request_body": {"messages": chat(t[:-1], True)}, "response_body": choices(t[-1])}
    ],
    "requests and replies: JSON in each cell": lambda s, t: [
        {"input": json.dumps(chat(t[:-1], True)), "output": json.dumps(t[-1])}
    ],
    "requests and replies: arguments": lambda s, t: [
        {"input": {"args": [], "kwargs": {"messages": chat(t[:-1], True)}}, "output": t[-1]}
    ],
    "requests and replies: chain": lambda s, t: [
        {
            "input": {"chat_history": chat(t[:-2], True), "question": t[-2]},
            "output": {"answer": t[-1], "sources": ["manual"]},
        }
    ],
    "requests and replies: graph": lambda s, t: [
        {"input": {"messages": chat(t)[-2:-1]}, "output": {"messages": chat(t, True)}}
    ],
    "a dialogue a record: snapshots": lambda s, t: [{"id": t[-1], "messages": chat(t, True)}],
    "LangSmith": lambda s, t: [
        {"run_type": "tool", "inputs": {"city": "Oban"}, "outputs": {"output": "Rain."}},
        {
            "run_type": "llm",
            "session_id": "the project",
            "extra": {"metadata": {"thread_id": s}},
            "inputs": {"messages": [[serialised(*m.values()) for m in chat(t[:-1], True)]]},
            "outputs": {"generations": [[{"message": serialised("assistant", t[-1])}]]},
        },
    ],
    "OpenAI batch": lambda s, t: [
        {"custom_id": t[-1], "response": {"status_code": 200, "body": choices(t[-1])}},
        {"custom_id": t[-1], "method": "POST", "body": {"messages": chat(t[:-1], True)}},
    ],
    "OpenAI Responses": lambda s, t: [
        {
            "id": t[-1],
            "object": "response",
            "previous_response_id": t[-3] if len(t) > 2 else None,
            "instructions": KIND,
            "input": t[-2],
            "output": output(t[-1]),
            "text": {"format": {"type": "text"}},
        }
    ],
    "requests and replies: Responses": lambda s, t: [
        {
            "request": {"instructions": KIND, "input": chat(t[:-1])},
            "response": {"id": t[-1], "object": "response", "output": output(t[-1])},
        }
    ],
    "OpenTelemetry: attributes": lambda s, t: [
        spans({"spanId": t[-1], "attributes": listed(gen_ai(s, t))})
    ],
    "OpenTelemetry: structured": lambda s, t: [
        spans({"spanId": t[-1], "attributes": listed(gen_ai(s, t, list))})
    ],
    "OpenTelemetry: console": lambda s, t: [
        {"context": {"span_id": "0"}, "attributes": {"http.route": "/"}},
        {"context": {"span_id": t[-1]}, "attributes": gen_ai(s, t), "events": []},
    ],
    "OpenTelemetry: flattened": lambda s, t: [
        {f"attributes.{key}": value for key, value in gen_ai(s, t).items()}
    ],
    "OpenTelemetry: numbered": lambda s, t: [
        {"gen_ai.completion.0.content": t[-1]}
        | {
            f"gen_ai.prompt.{n}.{key}": value
            for n, each in enumerate(chat(t[:-1], True))
            for key, value in each.items()
        }
    ],
    "OpenTelemetry: span events": lambda s, t: [
        spans({"events": [{"name": n, "attributes": listed(body)} for n, body in events(t)]})
    ],
    "OpenTelemetry: log records": lambda s, t: log_records(t),
}


def as_cells(records):
    def cell(value):
        return json.dumps(value) if isinstance(value, list | dict) else value

    return pd.DataFrame([{k: cell(v) for k, v in each.items()} for each in records]).to_csv(
        index=False
    )


IN_CELLS = [
    name for name in LOGS if "requests" in name or "flattened" in name or "numbered" in name
]


@pytest.mark.parametrize(
    ("log", "name"), [*((log, "a.jsonl") for log in LOGS), *((log, "a.csv") for log in IN_CELLS)]
)
def test_interleaved_requests_become_their_conversations(tmp_path, log, name):
    records = [each for n in (2, 4) for t in BOTH for each in LOGS[log](t[0][0], t[:n])]
    (tmp_path / name).write_text(as_cells(records) if name == "a.csv" else as_lines(records))
    reading = Reading(PARAMS.own, Counter())
    found = own.read_file(tmp_path / name, reading, 2)
    assert [(each.system, each.turns) for each in found] == [(KIND, KETTLE), (KIND, FERRY)]
    for each in found:
        assert [(m.role, m.learn) for m in each.messages[1::2]] == [("assistant", True)] * 2
    assert name_taken(reading) == log.split(":")[0]


def request(turns, session=None, window=99, **columns):
    sent = chat(turns)[:-1][-window:]
    return {"session_id": session, "messages": sent, "response": choices(turns[-1]), **columns}


def learnt(conversations):
    messages = (message for each in conversations for message in each.messages)
    return sorted(m.content for m in messages if m.role == "assistant" and m.learn)


@pytest.mark.parametrize("session", ["s", None])
class TestRequests:
    def read(self, tmp_path, rows):
        return read_dialogues(tmp_path / "a.jsonl", as_lines(rows))

    def test_each_reply_has_the_columns_of_its_own_row(self, tmp_path, session):
        rows = [
            request(KETTLE, session, version=2, thumbs="down"),
            request([A, B], session, version=1),
        ]
        (found,) = self.read(tmp_path, rows)
        assert [m.columns.get("version") for m in found.messages] == [None, "1", None, "2"]
        assert "thumbs" not in {**found.columns, **found.messages[1].columns}

    def test_failures_retries_and_calls_of_tools_add_nothing(self, tmp_path, session):
        failed = {
            "session_id": session,
            "messages": chat(KETTLE[:3]),
            "response": {"error": "Busy"},
        }
        tool = failed | {"response": {"role": "assistant", "tool_calls": [{"id": "1"}]}}
        rows = [request([A, B], session), failed, tool, *[request(KETTLE, session)] * 2]
        assert [each.turns for each in self.read(tmp_path, rows)] == [KETTLE]

    @pytest.mark.parametrize("at", [2, 4])
    def test_a_regenerated_answer_is_a_branch_in_the_same_group(self, tmp_path, session, at):
        other = [*LONG[: at - 1], "No idea."]
        rows = [request(other, session), *(request(LONG[:n], session) for n in (2, 4, 6))]
        branch, whole, ferry = sorted(
            self.read(tmp_path, [*rows, request(FERRY, session and "t")]), key=lambda e: e.turns[-1]
        )
        assert (branch.turns, whole.turns) == (other, LONG[:6])
        assert branch.group
        assert branch.group == whole.group != ferry.group
        assert learnt([branch, whole]) == sorted([*LONG[1:6:2], "No idea."])

    @pytest.mark.parametrize("window", [3, 4, 5])
    def test_a_history_that_was_cut_short_is_joined(self, tmp_path, session, window):
        rows = [request(LONG[:n], session, window, time=f"10:0{n}") for n in (8, 6, 4, 2)]
        assert [each.turns for each in self.read(tmp_path, rows)] == [LONG]


def test_a_user_who_asks_again_is_no_retry_where_no_history_is_sent(tmp_path):
    rows = [{"id": n, "sessionId": "s", "input": {"q": A}, "output": {"a": B}} for n in (1, 2, 2)]
    assert read_turns(tmp_path / "a.jsonl", as_lines(rows)) == [[A, B, A, B]]


def test_documents_put_into_the_last_question_do_not_part_a_session(tmp_path):
    rows = [request([*LONG[: n - 2], f"Manual: {LONG[n - 2]}", LONG[n - 1]], "s") for n in (2, 4)]
    assert read_turns(tmp_path / "a.jsonl", as_lines(rows)) == [
        [f"Manual: {A}", B, f"Manual: {C}", D]
    ]


def test_an_odd_trace_does_not_stop_the_rest_from_being_joined(tmp_path):
    rows = [{"input": chat(KETTLE[:n])[:-1], "output": KETTLE[n - 1]} for n in (2, 4)]
    rows += [{"input": FERRY[0], "output": FERRY[1]}, {"input": None, "output": "Warmed up."}]
    assert read_turns(tmp_path / "a.jsonl", as_lines(rows)) == [KETTLE, FERRY[:2]]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.sampled_from(["Hi", "Help"]), min_size=1, max_size=4), min_size=1),
    st.booleans(),
    st.randoms(),
)
def test_any_sessions_in_any_order_come_back(tmp_path, questions, named, random):
    sessions = [[turn for q in each for turn in (q, f"{q} to you.")] for each in questions]
    rows = [
        request(turns[:n], f"s{number}" if named else None)
        for number, turns in enumerate(sessions)
        for n in range(2, len(turns) + 1, 2)
    ]
    random.shuffle(rows)
    assert sorted(read_turns(tmp_path / "a.jsonl", as_lines(rows))) == sorted(sessions)


def test_unpaired_rows_teach_the_good_turns_alone_and_keep_their_futures(tmp_path):
    labels = {2: True, 4: False, 8: True}  # Nobody judged the third reply.
    rows = [
        {"prompt": chat(LONG[: n - 1], True), "completion": chat(LONG)[n - 1 : n], "label": label}
        for n, label in labels.items()
    ]
    (found,) = read_dialogues(tmp_path / "a.jsonl", as_lines(rows))
    assert (found.system, found.turns, learnt([found])) == (KIND, LONG, sorted([B, LONG[7]]))
    table = as_csv("prompt,completion,label", [(A, B, 1), (C, D, 0), (*FERRY[:2], False)])
    assert learnt(read_dialogues(tmp_path / "a.csv", table)) == [B]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize(
    "row",
    [
        lambda who, text: {"type": who, "user": "u7", "content": text},
        lambda who, text: {"event": f"{who}_message", "text": text},
        lambda who, text: {"message": {"type": who, "data": {"content": text}}},
        lambda who, text: {"message": {"role": who, "content": text}},
    ],
)
def test_the_speaker_may_be_a_type_or_an_event(tmp_path, row, name):
    spoken = [("system", KIND), ("human", A), ("tool", "42"), ("ai", B)]
    rows = [{"session_id": "s"} | row(*each) for each in spoken]
    (found,) = read_dialogues(tmp_path / name, (as_cells if name == "a.csv" else as_lines)(rows))
    assert (found.system, found.turns, learnt([found])) == (KIND, [A, B], [B])


def intercom(kind, text, part="comment"):
    return {"part_type": part, "body": f"<p>{text}</p>", "author": {"type": kind, "id": kind}}


NOTE = "He calls every week."
DESKS = {
    "Zendesk": {
        "requester_id": 5,
        "comments": [
            {
                "author_id": author,
                "body": text,
                "html_body": f"<p>{text}</p>",
                "public": text != NOTE,
            }
            for author, text in [(9, NOTE), *said(KETTLE, (5, 9))]
        ],
    },
    "Intercom": {
        "source": intercom("lead", A),
        "conversation_parts": {
            "conversation_parts": [
                intercom("admin", NOTE, "note"),
                intercom("bot", B.replace("'", "&#39;")),
                intercom("lead", C),
                intercom("admin", D, "close"),
            ]
        },
    },
    "Chatwoot": {
        "payload": [
            {"message_type": kind, "sender_type": who, "content": text, "private": text == NOTE}
            for (kind, who), text in [
                ((1, "User"), NOTE),
                ((2, None), "Assigned to Otto"),
                *said(KETTLE, ((0, "Contact"), (1, "User"))),
            ]
        ]
    },
}


@pytest.mark.parametrize("desk", DESKS)
def test_a_help_desk_s_staff_are_the_assistant_and_its_notes_are_no_turns(tmp_path, desk):
    (found,) = read_dialogues(tmp_path / "a.json", json.dumps(DESKS[desk]))
    assert (found.turns, learnt([found])) == (KETTLE, sorted([B, D]))


def test_markup_goes_only_from_a_file_whose_messages_all_have_it(tmp_path):
    rows = said([f"<div>{A}<br>Why?</div>", "<p>Lime &amp; <b>scale</b>.</p>"])
    assert read_turns(tmp_path / "a.csv", as_csv("who,text", rows)) == [
        [f"{A}\nWhy?", "Lime & scale."]
    ]
    turns = ["How do I write a paragraph?", "<p>Like this.</p>"]
    assert read_turns(tmp_path / "a.csv", as_csv("who,text", said(turns))) == [turns]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"custom_id": "1", "response": {"body": choices(B)}}], "Join a batch's input and output"),
        ([{"custom_id": "1", "body": {"messages": chat([t])}} for t in (A, C)], "this custom_id"),
        ([{"requester_id": 5, "comments": [{"body": A}]}], "line 1: the record lacks a part"),
        ([{"said": A}], r'(?s)Found: said.*\n{"id": "1", "messages"'),
    ],
)
def test_refusals(tmp_path, records, message):
    with pytest.raises(UserError, match=message):
        read_turns(tmp_path / "a.jsonl", as_lines(records))


def damaged(value, random):
    """With one value, at any depth, wrong or missing."""
    if not (value and isinstance(value, list | dict)) or random.random() < 0.2:
        return random.choice([None, "", "text", "[{'role':", 3, True, [], [[]], [1], {}, {"a": {}}])
    key = random.choice(range(len(value)) if isinstance(value, list) else list(value))
    value = value.copy()
    value[key] = damaged(value[key], random)
    if random.random() < 0.1:
        del value[key]
    return value


@pytest.mark.parametrize("name", [*LOGS, *DESKS])
def test_a_damaged_record_is_read_or_refused_but_never_crashes(tmp_path, name):
    records = [DESKS[name]] if name in DESKS else LOGS[name]("s", [A, B]) + LOGS[name]("s", KETTLE)
    random = Random(0)
    for _ in range(40):
        with suppress(UserError):
            found = read_turns(tmp_path / "a.json", json.dumps(damaged(records, random)))
            assert all(turn and isinstance(turn, str) for each in found for turn in each)


def test_the_lines_that_a_refusal_shows_can_be_read(tmp_path):
    with pytest.raises(UserError) as refusal:
        read_turns(tmp_path / "a.json", '{"said": "Hi"}')
    example = str(refusal.value).split("\n", 1)[1]
    assert read_turns(tmp_path / "a.json", example) == [["Is it open?", "Until five."]]
