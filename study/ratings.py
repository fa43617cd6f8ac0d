"""Replies that people rated, and logs whose turns they labelled: the work of each paper's raters.

Most of the repositories state no licence, so the files are downloaded and never shipped.
"""

import csv
import json
import zipfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple

from posterior_gan.common.downloads import Download, fetch
from posterior_gan.common.files import read_json
from posterior_gan.corpus.cutting import normalised
from posterior_gan.params.schema import TURNS
from posterior_gan.text.conversation import ASSISTANT, USER, Conversation, Message, Prompt
from posterior_gan.text.readable import respaced
from study import sources

_ABC_FAULTS = (
    *("irrelevant", "ignore", "redundant"),
    *("self contradiction", "partner contradiction", "commonsense contradiction"),
)


class Label(NamedTuple):
    rating: float  # Higher is better, on the set's own scale.
    failed: bool = False


class Rated(NamedTuple):
    """Several replies to one prompt."""

    prompt: Prompt
    replies: list[str]
    labels: list[Label]


class Logged(NamedTuple):
    """A conversation, and the labels of some of its places."""

    conversation: Conversation
    labels: dict[int, Label]


def grade(dataset: str) -> list[Rated]:
    return _by_prompt(
        (each["Context"].split("|||"), each["Response"], json.loads(each["HumanScores"]))
        for each in read_json(fetch(sources.GRADE))
        if each["Dataset"] == dataset
    )


def gupta() -> list[Rated]:
    with fetch(sources.GUPTA).open(encoding="utf-8", newline="") as file:
        return _by_prompt(
            (row["context"].split("||||"), row["response"], [row["human_average_rating"]])
            for row in csv.DictReader(file)
        )


def pang() -> list[Rated]:
    with fetch(sources.PANG).open(encoding="utf-8", newline="") as file:
        return _by_prompt(([query], reply, rest) for _, query, reply, *rest in csv.reader(file))


def usr(download: Download) -> list[Rated]:
    return _by_prompt(
        (each["context"].strip().split("\n"), each["response"], _overall(each))
        for each in read_json(fetch(download))
    )


def fed() -> list[Logged]:
    """Its replies come from whole conversations. Each is cut at its last rated reply."""
    found: dict[tuple[str, ...], dict[int, Label]] = {}
    for each in sorted(read_json(fetch(sources.FED)), key=lambda each: -len(each["context"])):
        lines = (*each["context"].split("\n"), each["response"])
        whole = next((other for other in found if other[: len(lines)] == lines), lines)
        found.setdefault(whole, {})[len(lines) - 1] = Label(fmean(_overall(each)))
    return [
        _logged(
            (line.startswith("System"), line.partition(":")[2], labels.get(at))
            for at, line in enumerate(lines)
        )
        for lines, labels in found.items()
    ]


def abc_eval() -> list[Logged]:
    def label(turn: Any) -> Label:
        marks = [mark for name in _ABC_FAULTS for mark in turn["behaviors"][name]["human"]]
        return Label(-min(sum(marks), 3), any(marks))

    return [
        _exchanges((turn["user"], turn["system"], label(turn)) for turn in turns)
        for turns in read_json(fetch(sources.ABC_EVAL)).values()
    ]


def conture() -> list[Logged]:
    def exchange(turn: Any) -> tuple[str, str, Label]:
        user, bot = (turn[side].partition(":")[2] for side in ("user", "chatbot"))
        return user, bot, Label(turn["overall impression"], turn["overall impression"] == 0)

    return [_exchanges(map(exchange, each["turns"])) for each in read_json(fetch(sources.CONTURE))]


def dbdc3() -> list[Logged]:
    def message(turn: Any) -> tuple[bool, str, Label | None]:
        marks = ["XTO".index(each["breakdown"]) for each in turn["annotations"]]
        label = Label(fmean(marks), 2 * marks.count(0) >= len(marks)) if marks else None
        return turn["speaker"] == "S", turn["utterance"], label

    with zipfile.ZipFile(fetch(sources.DBDC3)) as archive:
        names = [each for each in sorted(archive.namelist()) if "dbdc3_revised/en/" in each]
        files = [json.loads(archive.read(name)) for name in names if name.endswith(".json")]
    return [_logged(map(message, each["turns"])) for each in files]


def volunteers() -> list[Logged]:
    def message(turn: Any) -> tuple[bool, str, Label | None]:
        bot, thumb = turn["sender_class"] == "Bot", turn["evaluation_score"]
        return bot, turn["text"], Label(thumb, not thumb) if bot and thumb is not None else None

    found = (_logged(map(message, each["dialog"])) for each in read_json(fetch(sources.CONVAI2)))
    return [each for each in found if each.labels]


def uss(download: Download) -> list[Logged]:
    """The raters scored the user's satisfaction at each USER line. It labels the turn before."""
    found = []
    for block in fetch(download).read_text(encoding="utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in block.strip("\n").split("\n")]
        messages: list[tuple[bool, str, Label | None]] = []
        for side, lines in groupby((row for row in rows if row[1] != "OVERALL"), lambda r: r[0]):
            run = list(lines)
            if side == "USER" and messages:
                marks = list(map(int, run[0][3].split(",")))
                label = Label(fmean(marks), 3 * sum(each <= 2 for each in marks) > len(marks))
                messages[-1] = (True, messages[-1][1], label)
            messages.append((side != "USER", " ".join(row[1] for row in run), None))
        found.append(_logged(messages))
    return found


def _overall(item: Any) -> list[int]:
    return [each for each in item["annotations"]["Overall"] if isinstance(each, int)]


def _by_prompt(rows: Iterable[tuple[list[str], str, Iterable[Any]]]) -> list[Rated]:
    found: dict[tuple[str, ...], Rated] = {}
    for turns, reply, ratings in rows:
        item = found.setdefault(tuple(turns), Rated(Prompt(turns), [], []))
        item.replies.append(reply)
        item.labels.append(Label(fmean(map(float, ratings))))
    return list(found.values())


def _exchanges(exchanges: Iterable[tuple[str, str, Label]]) -> Logged:
    return _logged(
        each for user, bot, label in exchanges for each in ((False, user, None), (True, bot, label))
    )


def _logged(given: Iterable[tuple[bool, str, Label | None]]) -> Logged:
    """From whether the bot spoke, the text and its label. Empty and opening turns lose theirs."""
    messages: list[Message] = []
    labels = {}
    for bot, text, label in given:
        if text.strip():
            if label and messages:
                labels[len(messages)] = label
            messages.append(Message(text.strip(), ASSISTANT if bot else USER))
    return Logged(Conversation(messages), labels)


def continuations(items: Iterable[Rated], dialogues: Iterable[Conversation]) -> Iterator[list[str]]:
    """For each item, the true reply and its future.

    It is empty where the corpus lacks the query, or goes on from it in more than one way.
    """
    found: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for dialogue in dialogues:
        keys = tuple(map(normalised, dialogue.turns))
        for place in range(1, len(keys)):
            for start in range(max(place - TURNS, 0), place):
                later = dialogue.turns[place : place + 1 + TURNS]
                found.setdefault(keys[start:place], {}).setdefault(keys[place], later)
    for item in items:
        query = tuple(normalised(respaced(turn)) for turn in item.prompt.turns[-TURNS:])
        ways = list(found.get(query, {}).values())
        yield ways[0] if len(ways) == 1 else []
