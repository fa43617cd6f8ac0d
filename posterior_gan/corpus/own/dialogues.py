"""From the table of messages to dialogues, checked once whatever the format."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise, takewhile

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own import labels, roles, threads
from posterior_gan.corpus.own.columns import ABSENT
from posterior_gan.corpus.own.order import in_order
from posterior_gan.corpus.own.rows import is_sentence
from posterior_gan.corpus.own.table import Entry, Reading, Table
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.corpus.text import mended
from posterior_gan.text.conversation import ASSISTANT, USER, Conversation, Message
from posterior_gan.text.messages import END_OF_TURN

# A model's reasoning and its calls of tools, which its user never saw.
_UNSEEN = re.compile(
    r"<(think|thinking|reasoning|tool_call|tool_response)>(?:(?!<\1>).)*?</\1>"
    r"|^<functioncall>.*",
    re.DOTALL,
)
_SYSTEM_COLUMN = re.compile(r"system(prompt|message|instructions?)?")

Chat = list[Entry]


class OneSided(UserError):
    """The file is one conversation, in which nobody answers."""


def to_dialogues(table: Table, reading: Reading) -> list[Conversation]:
    chats, branches, groups = [], [], []
    for messages in _grouped(table.messages, reading):
        if reading.settings.conversation_column != ABSENT and threads.is_tree(messages):
            for paths in threads.trees(messages):
                branches += paths
                groups += [f"{paths[0][0].where}, {paths[0][0].id}"] * len(paths)
        else:
            chats += _cut_at_restarts(messages)
    if reading.settings.order_column != ABSENT:
        chats = in_order([_without_blanks(each, reading) for each in chats], reading.settings)
    conversations = [*chats, *branches]
    names = [each[0].conversation if each else "" for each in chats]
    names += [each[0].conversation or each[0].id for each in branches]
    abouts = [(each[0].about if each else None) or {} for each in conversations]
    labelled = _with_labels([_with_replies(each) for each in conversations])
    silent = roles.not_speaking(labelled, reading.settings.responders)
    systems = [_system_prompt(*each, silent) for each in zip(labelled, abouts, strict=True)]
    spoken = _spoken(labelled, silent, reading)
    roles.assign_roles(spoken, reading.settings.responders)
    spellings: dict[str, str] = {}
    default = reading.settings.system or ""
    dialogues = [
        Conversation(_joined(messages, spellings), system or default, name or None, about, group)
        for messages, system, name, about, group in zip(
            spoken, systems, names, abouts, [table.group] * len(chats) + groups, strict=True
        )
        if messages
    ]
    _check_no_names(table, dialogues)
    _check_answered(table, dialogues, sum(map(len, spoken)))
    return dialogues


def _grouped(messages: list[Entry], reading: Reading) -> list[Chat]:
    """By conversation, keeping once a message that was exported twice."""
    found, seen = defaultdict(list), set()
    for message in messages:
        key = message.part, unicodedata.normalize("NFKC", message.conversation)
        copy = key, message.id, message.speaker, message.text, message.time, message.position
        if copy in seen:
            reading.skipped["repeated messages"] += 1
            continue
        if message.id:
            seen.add(copy)
        found[key].append(message)
    return list(found.values())


def _cut_at_restarts(messages: Chat) -> list[Chat]:
    """Turn numbers that start again begin another conversation."""
    first = messages[0]
    numbered = all(each.position.isdecimal() and len(each.position) < 10 for each in messages)
    if not numbered or (first.conversation and (first.time or first.date)):
        return [messages]
    runs = [[first]]
    for before, message in pairwise(messages):
        if int(message.position) >= int(before.position):
            runs[-1].append(message)
        elif message.position == first.position and (
            message.speaker == first.speaker or not first.conversation
        ):
            runs.append([message])
        else:
            return [messages]
    return runs


def _without_blanks(messages: Chat, reading: Reading) -> Chat:
    """What gives no turn need not have a time."""
    kept = []
    timed = any(each.time or each.date or each.position for each in messages)
    for each in messages:
        if not (each.text or each.replies):
            reading.skipped["messages without text"] += 1
        elif (
            timed
            and not (each.time or each.date or each.position)
            and plain_name(each.speaker) in roles.BACKSTAGE
        ):
            reading.skipped["system and tool messages"] += 1
        else:
            kept.append(each)
    return kept


def _with_replies(messages: Chat) -> Chat:
    return [each for message in messages for each in (message, *message.replies)]


def _with_labels(conversations: list[Chat]) -> list[Chat]:
    """Where no speakers are given, those that the text itself names."""
    unnamed = [not any(message.speaker for message in each) for each in conversations]
    lines = [
        [labels.transcript_lines(message.text) for message in each] if wanted else []
        for each, wanted in zip(conversations, unnamed, strict=True)
    ]
    speakers = labels.find_speakers([line for each in lines for text in each for line in text])
    return [
        list(_labelled(each, texts, speakers)) if texts else each
        for each, texts in zip(conversations, lines, strict=True)
    ]


def _labelled(messages: Chat, lines: list[list[str]], speakers: set[str]) -> Iterator[Entry]:
    waiting = ""  # A prompt may end with the name of who is to reply.
    for message, own_lines in zip(messages, lines, strict=True):
        if END_OF_TURN in message.text:
            said = [("", turn) for turn in labels.ended_turns(message.text)]
        else:
            said = list(labels.speeches(own_lines, speakers)) if speakers else []
        if len(said) > 1 and not said[0][0] and said[1][0]:
            said[0] = "system", said[0][1]  # A preamble.
        for name, text in said or [("", message.text)]:
            yield replace(message, text=text, speaker=name or waiting)
            waiting = "" if text else name


def _system_prompt(messages: Chat, about: dict[str, str], silent: set[str]) -> str:
    """The instructions before the user's first message, or else a column's."""
    found = []
    for columns in (about, *(each.columns for each in messages)):
        for name in [name for name in columns if _SYSTEM_COLUMN.fullmatch(plain_name(name))]:
            if plain_name(name) != "system" or is_sentence(columns[name]):  # Or it names the bot.
                found.append(columns.pop(name))
    messages = [each for each in messages if each.text]
    before = takewhile(lambda each: plain_name(each.speaker) in (*silent, *roles.MODELS), messages)
    told = silent.intersection(roles.INSTRUCTIONS)
    opening = [each.text for each in before if each.text and plain_name(each.speaker) in told]
    return "\n\n".join(opening or found[:1])


def _spoken(conversations: list[Chat], silent: set[str], reading: Reading) -> list[Chat]:
    """Only what the people, or the assistant, said to one another."""
    texts = [message.text for each in conversations for message in each]
    # EmpatheticDialogues spells its commas out.
    spelt = any("_comma_" in text for text in texts) and not any("," in text for text in texts)
    found = []
    for messages in conversations:
        kept = []
        for message in messages:
            role = plain_name(message.speaker)
            text = _UNSEEN.sub("", message.text).strip() if role in roles.MODELS else message.text
            marks = roles.marks(message.columns)
            if roles.NOTE in marks:
                reading.skipped[roles.NOTE] += 1
            elif role in silent:
                reading.skipped["system and tool messages"] += 1
            elif not text:
                reading.skipped["messages without text"] += 1
            else:
                message.text = mended(text.replace("_comma_", ",") if spelt else text)
                message.speaker = mended(message.speaker)
                message.learn = message.learn and roles.CONTEXT not in marks
                message.role = ASSISTANT if ASSISTANT in marks else USER if USER in marks else None
                kept.append(message)
        found.append(kept)
    return found


def _joined(entries: Chat, spellings: dict[str, str]) -> list[Message]:
    """A speaker's messages in a row are one turn. A name keeps its first spelling in the file."""
    for entry in entries:
        key = " ".join(unicodedata.normalize("NFKC", entry.speaker).casefold().split())
        entry.speaker = spellings.setdefault(key, entry.speaker)
    messages = []
    for _, run in groupby(entries, lambda each: (each.speaker or id(each), each.role, each.learn)):
        first, *rest = run
        text = "\n".join(each.text for each in (first, *rest)) if rest else first.text
        for name, value in (pair for each in rest for pair in each.columns.items()):
            first.columns.setdefault(name, value)
        messages.append(Message(text, first.role, first.speaker, first.learn, first.columns))
    return messages


def _check_no_names(table: Table, dialogues: list[Conversation]) -> None:
    turns = [turn for each in dialogues[:100] for turn in each.turns[:100]]
    names = [turn for turn in turns if turn.casefold() in roles.KNOWN]
    if len(set(names)) > 1 and len(names) > len(turns) / 4:
        raise UserError(
            f"{table.name}: speakers such as {names[0]!r} would be read as turns. Put the speaker "
            'before the text, as in "Agent: Hello" or ["Agent", "Hello"], or name the columns.'
        )


def _check_answered(table: Table, dialogues: list[Conversation], messages: int) -> None:
    if all(message.role == USER for each in dialogues for message in each.messages):
        return  # Tickets that nobody has answered yet.
    if messages > 1 and all(len(each.turns) == 1 for each in dialogues):
        cause = "one speaker" if messages > len(dialogues) else "one message"
        error = OneSided if len(dialogues) == 1 else UserError
        raise error(f"{table.name}: every dialogue has only {cause}. {table.hint}")
