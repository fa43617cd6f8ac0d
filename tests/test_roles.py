"""Who the assistant is, what is learnt, and what comes with a message."""

import json
from collections import Counter

import pytest
from own_files import KETTLE, as_csv, as_lines, read_dialogues, said

A, B, C, D = KETTLE
SIDES = ["user", "assistant"] * 2
KIND = "Be kind to everyone."


def chat(turns, names=("user", "assistant")):
    return [{"role": name, "content": text} for name, text in said(turns, names)]


def roles(conversation):
    return [each.role for each in conversation.messages]


@pytest.mark.parametrize(
    ("header", "asker", "answerer"),
    [
        ("who", ["Wren"], ["bot"]),
        ("who", ["customer"], ["Otto"]),
        ("who", ["Visitor 12"], ["Otto (Support)"]),
        ("who", ["usr"], ["system"]),
        ("is_agent", [0], [1]),
        ("author,is_agent", ["Wren", "FALSE"], ["Otto", "TRUE"]),
        ("who,is_agent", ["customer", 0], ["bot", 0]),
        ("who,user_type", ["user", "customer"], ["bot", "customer"]),
        ("author,inbound", ["Wren", True], ["Otto", False]),
        ("author,direction", ["Wren", "inbound"], ["Otto", "outbound"]),
        ("speaker,role", ["Wren", "end-user"], ["Otto", "admin"]),
    ],
)
def test_a_role_comes_from_the_speaker(tmp_path, header, asker, answerer):
    rows = [(*cells, text) for cells, text in said(KETTLE, (asker, answerer))]
    for first in (0, 1):
        (found,) = read_dialogues(tmp_path / "a.csv", as_csv(f"{header},text", rows[first:]))
        assert roles(found) == SIDES[first:]


@pytest.mark.parametrize("names", [("Wren", "Otto"), ("agent_1", "agent_2"), ("User 1", "User 2")])
def test_people_among_themselves_have_no_role(tmp_path, names):
    (found,) = read_dialogues(tmp_path / "a.csv", as_csv("who,text", said(KETTLE, names)))
    assert roles(found) == [None] * 4


def test_a_colleague_who_takes_over_is_the_assistant_too(tmp_path):
    rows = zip(["customer", "bot", "Otto", "customer"], KETTLE, strict=True)
    (found,) = read_dialogues(tmp_path / "a.csv", as_csv("who,text", rows))
    assert roles(found) == ["user", "assistant", "assistant", "user"]


def test_where_the_responder_never_speaks_nobody_is_the_assistant(tmp_path):
    table = as_csv("who,text", said(KETTLE, ("Wren", "Otto")))
    (found,) = read_dialogues(tmp_path / "a.csv", table, responder="Ida")
    assert roles(found) == ["user"] * 4


def test_tickets_that_nobody_answered_are_read(tmp_path):
    rows = [(7, "customer", A), (7, "customer", C), (8, "customer", "Help")]
    found = read_dialogues(tmp_path / "a.csv", as_csv("ticket,who,text", rows))
    assert [(each.turns, roles(each)) for each in found] == [
        ([f"{A}\n{C}"], ["user"]),
        (["Help"], ["user"]),
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": "system", "content": KIND}, *chat([A, B])]},
        {"messages": [{"role": "developer", "content": KIND}, *chat([A, B])]},
        {"system": KIND, "messages": chat([A, B])},
        {"system_prompt": KIND, "question": A, "response": B},
        {"text": f"<s>[INST] <<SYS>>\n{KIND}\n<</SYS>> {A} [/INST] {B} </s>"},
        {"text": f"{KIND}\nHuman: {A}\nAssistant: {B}"},
    ],
)
def test_the_system_prompt_is_kept(tmp_path, record):
    (found,) = read_dialogues(tmp_path / "a.jsonl", json.dumps(record), system="Another.")
    assert (found.system, found.turns) == (KIND, [A, B])


def test_a_bot_s_name_or_a_later_notice_is_no_system_prompt(tmp_path):
    record = {"system": "v2", "messages": [*chat([A, B]), {"role": "system", "content": "Closed."}]}
    (found,) = read_dialogues(tmp_path / "a.jsonl", json.dumps(record), system=KIND)
    assert (found.system, found.columns) == (KIND, {"system": "v2"})


def test_what_has_no_weight_is_context_and_is_never_joined_to_the_rest(tmp_path):
    messages = [
        *chat([A]),
        *({"role": "assistant", "content": t, "weight": t == D} for t in (B, D)),
    ]
    (found,) = read_dialogues(tmp_path / "a.jsonl", as_lines([{"messages": messages}]))
    assert [(each.content, each.learn) for each in found.messages[1:]] == [(B, False), (D, True)]


@pytest.mark.parametrize(
    ("column", "usual", "note"),
    [
        ("private", False, True),
        ("Is Internal", 0, 1),
        ("public", "yes", "no"),
        ("type", "reply", "Private note"),
        ("visibility", "public", "internal"),
    ],
)
def test_a_private_note_is_no_turn(tmp_path, column, usual, note):
    rows = [(*each, usual) for each in said(KETTLE, ("customer", "agent"))]
    rows.insert(1, ("agent", "He calls every week.", note))
    skipped = Counter()
    (found,) = read_dialogues(tmp_path / "a.csv", as_csv(f"who,text,{column}", rows), skipped)
    assert (found.turns, +skipped) == (KETTLE, {"private notes": 1})


def test_other_columns_keep_their_names(tmp_path):
    table = as_csv("question,answer,Thumbs Up,date", [(A, B, 1, "2024-05-01")])
    (found,) = read_dialogues(tmp_path / "a.csv", table)
    assert found.messages[1].columns == {"Thumbs Up": "1", "date": "2024-05-01"}
    messages = chat([A, B])
    messages[1]["feedback"] = {"rating": -1}
    record = {"metadata": {"botVersion": 2}, "tags": ["a"], "messages": messages}
    record["answer"] = "They talk of a kettle."
    (found,) = read_dialogues(tmp_path / "a.json", json.dumps(record))
    assert found.columns == {"metadata.botVersion": "2"}
    assert found.messages[1].columns["feedback.rating"] == "-1"
