"""Conversations in the shapes that data sets, apps and recorders give them."""

import bz2
import datetime
import gzip
import io
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_files import BOTH, FERRY, KETTLE, as_csv, as_lines, read_dialogues, read_turns, said

CASES = Path(__file__).with_name("cases")
A, B, C, D = KETTLE


@pytest.mark.parametrize(
    "answer", sorted(CASES.glob("*.expected.json")), ids=lambda path: path.name
)
def test_the_cases(answer):
    (file,) = set(CASES.glob(answer.name.replace("expected.json", "*"))) - {answer}
    settings = {"order_column": "none"} if file.stem in ("twelve-hours", "order-numbers") else {}
    found = [[" ".join(turn.split()) for turn in each] for each in read_turns(file, **settings)]
    assert sorted(found) == sorted(json.loads(answer.read_bytes())["dialogues"])


def chat(turns, keys=("role", "content"), names=("user", "assistant")):
    return [dict(zip(keys, each, strict=True)) for each in said(turns, names)]


def script(turns, pattern="{}: {}", between="\n", names=("Wren", "Otto Vale")):
    return between.join(pattern.format(*each) for each in said(turns, names))


def parquet(records):
    out = io.BytesIO()
    pd.DataFrame(records).to_parquet(out)
    return out.getvalue()


ROLES, PEOPLE = ("user", "assistant"), ("Human", "Assistant")
TOOL_USE = [
    {"role": "assistant", "content": "<tool_call>{}</tool_call>"},
    {"role": "ipython", "content": "42"},
]
# Each makes one record of one dialogue.
RECORDS = {
    "turns": lambda t: {"dialog": t, "act": [1, 2, 1, 2]},
    "messages": lambda t: {"id": len(t[0]), "messages": chat(t), "answer": "a summary of it"},
    "prompt beside messages": lambda t: {"prompt": t[0], "messages": chat(t)},
    "speakers beside": lambda t: {"dialogue": t, "speakers": ["Wren", "Otto"] * 2},
    "columns": lambda t: {"turns": {"speaker": [0, 1, 0, 1], "utterance": t}},
    "pairs": lambda t: {"original": said(t, ("customer", "agent"))},
    "named pairs": lambda t: {"dialogue": said(t, ("Wren", "Otto"))},
    "exchanges": lambda t: {"conversation": [t[:2], t[2:]]},
    "keyed exchanges": lambda t: {"turns": [{"user": t[n], "bot": t[n + 1]} for n in (0, 2)]},
    "runs": lambda t: {"messages": [[each] for each in chat(t, ("sender", "text"))]},
    "role as key": lambda t: {"chat": [{name: turn} for name, turn in said(t)]},
    "labelled turns": lambda t: {"dialogue": script(t).split("\n")},
    "history": lambda t: {"instruction": t[2], "input": "", "output": t[3], "history": [t[:2]]},
    "context": lambda t: {"context": t[:3], "response": t[3]},
    "completion": lambda t: {"prompt": chat(t)[:3], "completion": chat(t)[3:]},
    "chosen text": lambda t: {"messages": chat(t[:3]), "chosen": t[3], "rejected": "No idea."},
    "chosen whole": lambda t: {"prompt": t[0], "chosen": chat(t), "rejected": chat(t[:3])},
    "chosen twice": lambda t: {"messages": chat(t), "chosen": chat(t), "rejected": chat(t[:3])},
    "chosen last": lambda t: {"prompt": chat(t[:3]), "chosen": chat(t)[3:]},
    "chosen string": lambda t: {
        "chosen": script(t, "\n\n{}: {}", "", PEOPLE),
        "rejected": script(t[:3], "\n\n{}: {}", "", PEOPLE),
    },
    "open prompt": lambda t: {
        "prompt": script([*t[:3], ""], "\n\n{}: {}", "", PEOPLE),
        "chosen": f" {t[3]}",
    },
    "summary": lambda t: {"dialogue": script(t, between="\r\n"), "summary": "They talk a bit."},
    "numbered": lambda t: {"dialogue": script(t, names=("#Person1#", "#Person2#"))},
    "eou": lambda t: {"text": " __eou__ ".join(t) + " __eou__"},
    "inline": lambda t: {"text": script(t, between=" ", names=("USER", "ASSISTANT"))},
    "chatml": lambda t: {
        "text": "<|im_start|>system\nBe kind.<|im_end|>\n"
        + script(t, "<|im_start|>{}\n{}<|im_end|>", names=ROLES)
    },
    "gemma": lambda t: {
        "text": script(t, "<start_of_turn>{}\n{}<end_of_turn>", names=("user", "model"))
    },
    "zephyr": lambda t: {"text": script(t, "<|{}|>\n{}</s>", names=ROLES)},
    "llama 2": lambda t: {
        "text": f"<s>[INST] <<SYS>>Be kind.<</SYS>> {t[0]} [/INST] {t[1]} </s>"
        f"<s>[INST] {t[2]} [/INST] {t[3]}"
    },
    "llama 3": lambda t: {
        "text": "<|begin_of_text|>"
        + script(t, "<|start_header_id|>{}<|end_header_id|>\n\n{}<|eot_id|>", "", ROLES)
    },
    "thinking": lambda t: {"messages": chat([t[0], f"<think>\nHm.\n</think>\n\n{t[1]}", *t[2:]])},
    "tools": lambda t: {"messages": [*chat(t)[:1], *TOOL_USE, *chat(t)[1:]]},
    "developer": lambda t: {"messages": [{"role": "developer", "content": "Be kind"}, *chat(t)]},
    "gemini": lambda t: {
        "contents": chat([[{"text": turn}] for turn in t], ("role", "parts"), ("user", "model"))
    },
    "lists of each side": lambda t: {"questions": t[::2], "answers": t[1::2]},
    "a column a turn": lambda t: {f"turn_{n}": turn for n, turn in enumerate([*t, None], 8)},
    "candidates": lambda t: {
        "utterances": [{"history": t[:n], "candidates": ["No idea.", t[n]]} for n in (1, 3)]
    },
    "api log": lambda t: {
        "messages": chat(t[:3]),
        "response": {"choices": [{"message": chat(t)[3]}]},
    },
    "preferred": lambda t: {"input": {"messages": chat(t[:3])}, "preferred_output": chat(t)[3:]},
    "eot": lambda t: {"context": " __eou__ __eot__ ".join([*t[:3], ""]), "response": t[3]},
    "ids that speak": lambda t: {"dialog": chat(t, ("id", "text"), ("human", "model"))},
    "described messages": lambda t: {
        "messages": [each | {"chat": {"id": 1}, "data": {"read": True}} for each in chat(t)]
    },
    "system answers": lambda t: {"log": chat(t, ("speaker", "text"), ("usr", "system"))},
}
SAVES = {
    "a.jsonl": as_lines,
    "a.json": json.dumps,
    "a.jsonl.gz": lambda records: gzip.compress(as_lines(records).encode()),
    "a.parquet": parquet,
    "a.csv": lambda records: pd.DataFrame(records).to_csv(),
    "numpy.csv": lambda records: pd.read_parquet(io.BytesIO(parquet(records))).to_csv(index=False),
}


@pytest.mark.parametrize("name", SAVES)
@pytest.mark.parametrize("shape", RECORDS)
def test_a_dialogue_a_record_in_any_file(tmp_path, shape, name):
    assert read_turns(tmp_path / name, SAVES[name](list(map(RECORDS[shape], BOTH)))) == BOTH


@pytest.mark.parametrize("name", SAVES)
@pytest.mark.parametrize(
    "keys",
    [
        ("prompt", "completion"),
        ("Question", "Answer"),
        ("instruction", "output"),
        ("Context", "Response"),
        ("user", "bot"),
        ("message", "reply"),
        ("customer_message", "agent_reply"),
        ("prompt", "chosen"),
    ],
)
def test_an_exchange_a_record(tmp_path, keys, name):
    pairs = [turns[n : n + 2] for turns in BOTH for n in (0, 2)]
    records = [dict(zip(keys, pair, strict=True)) | {"topic": "home"} for pair in pairs]
    assert read_turns(tmp_path / name, SAVES[name](records)) == pairs
    start = datetime.datetime(2024, 1, 1)
    for n, record in enumerate(records):
        record |= {"session": n // 2, "time": str(start + datetime.timedelta(hours=n))}
    assert read_turns(tmp_path / name, SAVES[name](records[::-1])) == BOTH[::-1]


def test_an_instruction_keeps_its_input(tmp_path):
    record = {"instruction": "Shorten it.", "input": A, "output": B}
    assert read_turns(tmp_path / "a.json", json.dumps([record])) == [[f"Shorten it.\n{A}", B]]


def test_typed_cells_of_parquet(tmp_path):
    rows = {
        "chat": [1.0] * 5,
        "is_bot": [True, False, True, False, True],
        "text": [None, *KETTLE],
        "ts": pd.date_range("2024-01-01", periods=5, freq="min", tz="UTC"),
        "score": np.nan,
    }
    (found,) = read_dialogues(tmp_path / "a.parquet", parquet(pd.DataFrame(rows)[::-1]))
    assert (found.turns, found.id) == (KETTLE, "1")


def both(form, between="\n\n", **options):
    return between.join(script(turns, form, **options) for turns in BOTH)


TEXTS = {
    "labels": both("{}: {}"),
    "full-width colons": both("{}：{}", names=("顾客", "客服")),
    "times first": both("[10:02:03] {}: {}"),
    "dates first": both("2024-03-01 10:02 {}: {}"),
    "times after": both("{} (10:02 AM): {}"),
    "bold": both("**{}:** {}"),
    "brackets": both("[{}] {}"),
    "dashes": both("{} - {}"),
    "numbered": both("1. {}: {}"),
    "dated in brackets": both("[2024-03-14 09:05:01] {}: {}"),
    "discord": both("[3/14/2024 9:05 AM] {}\n{}"),
    "marks in names": both("{}: {}", names=("सीता", "Otto\u00a0Vale 🌿")),
    "irc": both("[10:02] <{}> {}", names=("wren", "otto_v")),
    "speech below": both("{}:\n{}", names=("CUSTOMER", "AGENT")),
    "zoom chat": both("10:02:03 From {} to Everyone:\n\t{}"),
    "otter": "\n\n\n".join(script(turns, "{}  0:03\n{}", "\n\n") for turns in BOTH),
    "rules": "\n\n-----\n\n".join(script(turns, between="\n\n") for turns in BOTH),
    "headings": "".join(
        f"Conversation {n}\nDate: 1 May\n{script(t)}\n" for n, t in enumerate(BOTH)
    ),
    "a line each": "\n".join(script(t, "###\u00a0{}: {}", "", PEOPLE) for t in BOTH),
    "json": as_lines({"messages": chat(turns)} for turns in BOTH),
    "table": as_csv("chat,who,text", [(t[0][0], *each) for t in BOTH for each in said(t)]),
}


@pytest.mark.parametrize("name", ["a.txt", "a.log", "chats", "a.txt.bz2"])
@pytest.mark.parametrize("form", TEXTS)
def test_transcripts(tmp_path, form, name):
    content = bz2.compress(TEXTS[form].encode()) if "bz2" in name else TEXTS[form]
    assert read_turns(tmp_path / name, content) == BOTH


def test_a_long_answer_stays_one_turn(tmp_path):
    answer = "Try this:\n\nStep 1: unplug it\nStep 2: wait\n---\nNote: it is hot\nVinegar: one cup"
    turns = [A, answer, C, D]
    assert read_turns(tmp_path / "a.txt", script(turns, names=("User", "Assistant"))) == [turns]


@pytest.mark.parametrize(
    "turns",
    [
        ["Remember: bring milk", "Fine.", "Remember: and eggs", "Anything else?", "No."],
        ["See https://example.org", "At 10:30?", "Yes: then.", "Good :)"],
        ["Hello, chat", "reply, please", "Look: a bird", "Where?"],
        ["[laughs] No.", "{really}", "Why: not"],
    ],
)
def test_a_colon_or_a_bracket_in_speech_is_speech(tmp_path, turns):
    assert read_turns(tmp_path / "a.txt", "\n".join(turns)) == [turns]
    assert read_turns(tmp_path / "a.csv", as_csv("text", zip(turns))) == [turns]


@pytest.mark.parametrize(
    ("stamp", "notice", "media"),
    [
        ("[14/03/2024, 09:05:01] ", "Club: \u200eMessages are encrypted.", "\u200eimage omitted"),
        ("[3/14/24, 9:05:01\u202fAM] ", "Wren: \u200eWren added you", "\u200e<attached: 1.jpg>"),
        ("14.03.24, 09:05 - ", "Nachrichten sind verschlüsselt.", "<Medien ausgeschlossen>"),
        (
            "14/3/24 9:05 p. m. - ",
            'Wren cambió el asunto a "Ojo: barro"',
            "IMG-1.jpg (file attached)",
        ),
        ("2024/03/14 09.05 - ", "Wren left", "This message was deleted"),
    ],
)
def test_whatsapp(tmp_path, stamp, notice, media):
    lines = [notice, *script(KETTLE, names=("Wren 🌿", "+44 7700 900123")).split("\n")]
    lines[2] += " <This message was edited>"
    lines.insert(2, f"+44 7700 900123: {media}")
    skipped = Counter()
    assert read_turns(tmp_path / "a.txt", "\n".join(stamp + e for e in lines), skipped) == [KETTLE]
    assert +skipped == {"notices of a chat app": 2}


def test_telegram_with_a_link_and_a_quoting_reply(tmp_path):
    texts = [A, ["That's ", {"type": "bold", "text": "limescale"}, ", I'm afraid."], C, D]
    messages = [
        {"id": n, "type": "message", "date_unixtime": "1", "from": name, "text": text}
        | {"reply_to_message_id": 0}
        for n, (name, text) in enumerate(said(texts))
    ]
    export = {"about": "An export.", "chats": {"list": [{"id": 7, "messages": messages}]}}
    assert read_turns(tmp_path / "result.json", json.dumps(export)) == [KETTLE]


def test_slack_threads_are_conversations_of_their_own(tmp_path):
    messages = [
        {"type": "message", "user": user, "text": text, "ts": f"170963010{n}.{k}"}
        | ({"thread_ts": "1709630100.1"} if k else {})
        for n in range(4)
        for k, (user, text) in enumerate(said(turns)[n] for turns in BOTH)
    ]
    messages[2]["text"] = "That's <https://example.org|limescale>, I'm afraid."
    assert read_turns(tmp_path / "a.json", json.dumps(messages)) == BOTH


def test_discord_and_claude(tmp_path):
    discord = [
        {"type": "Default", "isPinned": False, "author": {"name": name}, "content": text}
        for name, text in said(KETTLE)
    ]
    discord.insert(1, discord[0] | {"type": "ChannelPinnedMessage", "content": "Pinned a message."})
    assert read_turns(tmp_path / "a.json", json.dumps({"messages": discord})) == [KETTLE]
    claude = [
        {"uuid": text, "sender": name, "text": text, "content": [{"type": "text", "text": text}]}
        for name, text in said(KETTLE)
    ]
    export = [{"uuid": "1", "name": "Kettle", "chat_messages": claude}]
    assert read_turns(tmp_path / "a.json", json.dumps(export)) == [KETTLE]


def test_a_tree_gives_a_dialogue_a_leaf_in_one_group(tmp_path):
    def node(text, role, *replies):
        return {"message_id": text, "text": text, "role": role, "replies": list(replies)}

    nested = node(A, "user", node(B, "bot", node(C, "user")), node(D, "bot"))
    other = node(FERRY[0], "user", node(FERRY[1], "bot"))
    rows = [("c", "t1_b", C), ("d", "t1_a", D), ("b", "t1_a", B), ("a", "t3_x", A)]
    rows += [("f", "t3_y", FERRY[0]), ("g", "t1_f", FERRY[1])]
    for name, content in (
        ("a.jsonl", as_lines({"message_tree_id": "t", "prompt": each} for each in (nested, other))),
        ("a.csv", as_csv("id,parent_id,body", rows)),
    ):
        found = read_dialogues(tmp_path / name, content)
        assert sorted(each.turns for each in found) == sorted([[A, B, C], [A, D], FERRY[:2]])
        assert found[0].group == found[1].group != found[2].group


def test_a_quoting_reply_does_not_cut_a_chat(tmp_path):
    rows = [(n, 0 if n == 3 else "", *each) for n, each in enumerate(said(KETTLE))]
    assert read_turns(tmp_path / "a.csv", as_csv("id,reply_to,author,text", rows)) == [KETTLE]


def cues(*texts, web=False):
    timed = (
        f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{text}\n"
        for n, text in enumerate(texts)
    )
    return "WEBVTT\n\n" * web + "\n".join(timed)


@pytest.mark.parametrize("web", [False, True])
@pytest.mark.parametrize(
    ("texts", "turns"),
    [
        (["Is it<br>late?", "&lrm;It is\\Nvery late.&lrm;"], ["Is it late?", "It is very late."]),
        (["كيف حالك؟", "بخير.", "وأنت؟", "بخير."], None),
        (["Synced and corrected by Wren", A, B, "www.example.org"], [A, B]),
        (["Translated by whom?", "Look at www.example.org for it."], None),
        (
            [f"Vale, Otto (he/him): {A}", f"Dr. Wren: {B}", "Sorry.", f"Vale, Otto: {C}"],
            [A, f"{B} Sorry.", C],
        ),
        (script(KETTLE, "[{}]: {}", names=("SPEAKER_00", "SPEAKER_01")).split("\n"), KETTLE),
        (
            ["so we", "so we\nwent out", "went out\nand then", "and then\nit rained"],
            ["so we", "went out", "and then", "it rained"],
        ),
        (["No.", "No.", "No.", "Yes."], None),
        ([f">> {A}", "It is new.", f">> {B}"], [f"{A} It is new.", B]),
        (["But I was-", "-Be quiet."], ["But I was-", "Be quiet."]),
        (["Listen: it is late.", "I know.", "Listen: go home.", "No.", "Please."], None),
    ],
)
def test_captions(tmp_path, texts, turns, web):
    name = "a.vtt" if web else "a.srt"
    assert read_turns(tmp_path / name, cues(*texts, web=web)) == [turns or texts]


def test_what_pandas_writes(tmp_path):
    frame = pd.DataFrame(said(KETTLE), columns=["speaker", "text"])
    for orient in ("columns", "split", "index", "records", "values", "table"):
        assert read_turns(tmp_path / "a.json", frame.to_json(orient=orient)) == [KETTLE], orient


def test_a_file_of_one_record_is_one_dialogue(tmp_path):
    for shape in ("keyed exchanges", "history", "lists of each side", "pairs", "chatml"):
        assert read_turns(tmp_path / "a.json", json.dumps(RECORDS[shape](KETTLE))) == [KETTLE]


def test_threads_side_by_side(tmp_path):
    rows = [(1, "", A), (2, "", FERRY[0]), (3, "1.0", B), (4, 2, FERRY[1])]
    threads = [[A, B], FERRY[:2]]
    in_a_channel = as_csv("id,reply_to,text,channel_id", [(*row, "x") for row in rows])
    assert read_turns(tmp_path / "a.csv", in_a_channel) == threads
    lone = [(n, "", f"Post {n}") for n in range(5, 9)]
    tweets = as_csv("tweet_id,in_response_to_tweet_id,text", rows + lone)
    assert read_turns(tmp_path / "a.csv", tweets) == threads + [[text] for *_, text in lone]
