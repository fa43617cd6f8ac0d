"""What the public sets lack: support chats, long answers and a small model's replies.

A model wrote or labelled everything in `labels/`. No figure from it is agreement with people.
"""

import json
import random
from pathlib import Path

from posterior_gan.common.downloads import fetch
from posterior_gan.corpus.public import read_dailydialog
from posterior_gan.params.schema import TURNS
from posterior_gan.text.conversation import ASSISTANT, USER, Conversation, Message, Prompt
from study import sources
from study.planting import half_the_sentences
from study.ratings import Label, Logged, Rated

_FOLDER = Path(__file__).with_name("labels")
_LONG = range(40, 101)  # Words.


def chats(name: str) -> tuple[list[Logged], list[Rated]]:
    """The conversations of a file, and the replies in it that were not sent."""
    logs, unsent = [], []
    for block in (_FOLDER / name).read_text(encoding="utf-8").strip().split("\n\n")[1:]:
        messages: list[Message] = []
        system, labels = "", {}
        for line in block.split("\n"):
            kind, text = line[0], line[3:]
            if kind == "S":
                system = text
            elif kind == "U":
                messages.append(Message(text, USER))
            elif line[1] == "|":
                prompt = Prompt([each.content for each in messages], system)
                unsent.append(Rated(prompt, [text], [_label(int(kind))]))
            else:
                labels[len(messages)] = _label(int(kind))
                messages.append(Message(text, ASSISTANT))
        logs.append(Logged(Conversation(messages, system), labels))
    return logs, unsent


def best_replies(logs: list[Logged]) -> list[tuple[Prompt, str]]:
    return [
        (conversation.prompt(at), conversation.messages[at].content)
        for conversation, labels in logs
        for at, label in labels.items()
        if label.rating == 5
    ]


def everyday() -> list[tuple[Prompt, str]]:
    lines = (_FOLDER / "everyday.txt").read_text(encoding="utf-8").splitlines()[1:]
    return [(Prompt(turns[:-1]), turns[-1]) for turns in (line.split(" / ") for line in lines)]


def generated(corpus: str) -> list[Rated]:
    """For each prompt the true reply, and then a fine-tuned model's. All were rated blind."""
    lines = (_FOLDER / f"generated-{corpus}.jsonl").read_text(encoding="utf-8").splitlines()
    if corpus == "dailydialog":
        dialogues = [each.turns for each in read_dailydialog()]
    else:
        dialogues = [[*prompt.turns, reply] for prompt, reply in everyday()]
    found = []
    for item in map(json.loads, lines):
        *query, true = dialogues[item["dialogue"]][: item["place"] + 1]
        labels = list(map(_label, item["ratings"]))
        found.append(Rated(Prompt(query[-TURNS:]), [true, *item["replies"]], labels))
    return found


def long_answers(count: int) -> list[tuple[Prompt, str]]:
    """From MT-Bench-101: a first or second answer of several sentences, one a conversation."""
    lines = fetch(sources.MT_BENCH_101).read_text(encoding="utf-8").splitlines()
    found = []
    for line in random.Random(0).sample(lines, len(lines)):
        turns = [each[side] for each in json.loads(line)["history"][:2] for side in ("user", "bot")]
        for at in range(1, len(turns), 2):
            if len(turns[at].split()) in _LONG and half_the_sentences(turns[at]) != turns[at]:
                found.append((Prompt(turns[:at]), turns[at]))
                break
    return found[:count]


def _label(rating: int) -> Label:
    return Label(rating, rating <= 2)
