"""From a file's messages to its conversations, in the same way whatever the format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile
from unicodedata import normalize

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own import histories, labels, roles, threads
from posterior_gan.corpus.own.columns import ABSENT
from posterior_gan.corpus.own.order import put_in_order
from posterior_gan.corpus.own.table import Chat, Entry, Reading
from posterior_gan.corpus.own.values import without_html
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.text.conversation import Conversation, Message
from posterior_gan.text.messages import END_OF_TURN

# A model's reasoning and its calls of tools, which its user never saw.
_UNSEEN = re.compile(
    r"<(think|thinking|reasoning|tool_call|tool_response)>(?:(?!<\1>).)*?</\1>|^<functioncall>.*"
    r'|<details\s+type="(?:reasoning|tool_calls|code_interpreter)"(?:(?!<details).)*?</details>',
    re.DOTALL,
)
_HTML = re.compile(r"<(p|div|html|body|span)[\s>]", re.IGNORECASE)


class OneSided(UserError):
    """No message of the file answers another."""


def to_conversations(chats: list[Chat], reading: Reading, file: str | None) -> list[Conversation]:
    chats = [each for chat in chats for each in _separated(chat, reading)]
    put_in_order([each.entries for each in chats if not each.group], reading.settings)
    for chat in chats:
        chat.entries = [each for entry in chat.entries for each in (entry, *entry.replies)]
    _take_labels([chat for chat in chats if not any(each.speaker for each in chat.entries)])
    _keep_speech(chats, reading)
    chats = [each for each in chats if each.entries]
    rows = [each for each in chats if each.row.where and not each.group]
    chats = [each for each in chats if not each.row.where or each.group]
    chats += histories.merged(rows, reading)
    roles.assign_roles(chats, reading.settings.responders)
    first: dict[str, str] = {}  # A name keeps its first spelling in the file.
    spellings = {
        name: first.setdefault(" ".join(normalize("NFKC", name).casefold().split()), name)
        for name in {each.speaker: None for chat in chats for each in chat.entries}
    }
    return [
        Conversation(
            _joined(each.entries, spellings),
            each.system or reading.settings.system or "",
            each.entries[0].conversation or each.row.conversation or each.row.id or None,
            {} if each.row.logged else each.row.columns,
            each.group,
            file,
        )
        for each in chats
    ]


def _separated(chat: Chat, reading: Reading) -> Iterator[Chat]:
    """By conversation and by branch, keeping once a message that was exported twice."""
    found, seen = defaultdict(list), set()
    for entry in chat.entries:
        key = normalize("NFKC", entry.conversation)
        copy = entry.id and (key, entry.id, entry.speaker, entry.text, entry.time, entry.position)
        if copy and copy in seen:
            reading.skipped["repeated messages"] += 1
        else:
            seen.add(copy)
            found[key].append(entry)
    for entries in found.values():
        if reading.settings.conversation_column == ABSENT or not threads.is_tree(entries):
            for run in _cut_at_restarts(entries):
                row = (
                    chat.row
                    if len(run) == len(chat.entries) or not chat.row.where
                    else replace(chat.row)
                )
                yield Chat(run, row, chat.system, chat.group)
            continue
        for path in threads.paths(entries):
            row = replace(chat.row, id=chat.row.id or path[0].id)
            yield Chat(list(map(replace, path)), row, chat.system, f"{path[0].where}, {path[0].id}")


def _cut_at_restarts(entries: list[Entry]) -> list[list[Entry]]:
    """Turn numbers that start again begin another conversation."""
    first = entries[0]
    numbered = all(each.position.isdecimal() and len(each.position) < 10 for each in entries)
    if not numbered or (first.conversation and (first.time or first.date)):
        return [entries]
    runs = [[first]]
    for before, entry in pairwise(entries):
        if int(entry.position) >= int(before.position):
            runs[-1].append(entry)
        elif entry.position == first.position and (
            entry.speaker == first.speaker or not first.conversation
        ):
            runs.append([entry])
        else:
            return [entries]
    return runs


def _take_labels(chats: list[Chat]) -> None:
    """Where no speakers are given, those that the text itself names."""
    lines = [[labels.transcript_lines(each.text) for each in chat.entries] for chat in chats]
    speakers = labels.find_speakers([line for each in lines for text in each for line in text])
    for chat, texts in zip(chats, lines, strict=True):
        entries, chat.entries = chat.entries, []
        waiting = ""  # A prompt may end with the name of who is to reply.
        for entry, own_lines in zip(entries, texts, strict=True):
            if END_OF_TURN in entry.text:
                said = [("", turn) for turn in labels.ended_turns(entry.text)]
            else:
                said = list(labels.speeches(own_lines, speakers)) if speakers else []
            if len(said) > 1 and not said[0][0] and said[1][0]:
                said[0] = "system", said[0][1]  # A preamble.
            for name, text in said or [("", entry.text)]:
                chat.entries.append(replace(entry) if len(said) > 1 else entry)
                chat.entries[-1].text, chat.entries[-1].speaker = text, name or waiting
                waiting = "" if text else name


def _keep_speech(chats: list[Chat], reading: Reading) -> None:
    """Only what the people, or the assistant, said to one another. Instructions are set apart."""
    silent = roles.not_speaking(chats, reading.settings.responders)
    texts = [each.text for chat in chats for each in chat.entries if each.text]
    # EmpatheticDialogues spells its commas out, and help desks keep every message as HTML.
    spelt = any("_comma_" in text for text in texts) and not any("," in text for text in texts)
    marked_up = sum(bool(_HTML.match(text)) for text in texts) > len(texts) / 2
    before_user, told = silent.union(roles.MODELS), silent.intersection(roles.INSTRUCTIONS)
    for chat in chats:
        for entry in chat.entries:
            if "<" in entry.text and plain_name(entry.speaker) in roles.MODELS:
                entry.text = _UNSEEN.sub("", entry.text).strip()
            if marked_up or spelt:
                entry.text = (
                    without_html(entry.text) if marked_up else entry.text.replace("_comma_", ",")
                )
            if entry.columns:
                chat.system = roles.take_system(entry.columns) or chat.system
        filled = [each for each in chat.entries if each.text]
        opening = takewhile(lambda each: plain_name(each.speaker) in before_user, filled)
        prompt = [each.text for each in opening if plain_name(each.speaker) in told]
        spoken = [each for each in filled if plain_name(each.speaker) not in silent]
        reading.skipped["messages without text"] += len(chat.entries) - len(filled)
        reading.skipped["system and tool messages"] += len(filled) - len(spoken) - len(prompt)
        chat.entries, chat.system = spoken, "\n\n".join(prompt) or chat.system


def _joined(entries: list[Entry], spellings: dict[str, str]) -> list[Message]:
    """A speaker's messages in a row are one turn."""
    runs: list[list[Entry]] = []
    last = None
    for each in entries:
        each.speaker = spellings[each.speaker]
        if not each.speaker or (each.speaker, each.role, each.learn) != last:
            runs.append([])
        runs[-1].append(each)
        last = each.speaker, each.role, each.learn
    for first, *rest in (run for run in runs if len(run) > 1):
        first.text = "\n".join(each.text for each in (first, *rest))
        first.columns = {k: v for each in (*rest, first) for k, v in each.columns.items()}
    return [Message(e.text, e.role, e.speaker, e.learn, e.columns) for e, *_ in runs]


def check_turns(name: object, found: list[Conversation]) -> None:
    """Stop at the signs that a file's layout was not understood."""
    turns = [turn for each in found[:100] for turn in each.turns[:100]]
    names = [turn for turn in turns if turn.casefold() in roles.KNOWN]
    if len(set(names)) > 1 and len(names) > len(turns) / 4:
        raise UserError(
            f"{name}: speakers such as {names[0]!r} would be read as turns. Put the speaker "
            'before the text, as in "Agent: Hello" or ["Agent", "Hello"], or name the columns.'
        )
    if len(found) > 1 and all(len(e.messages) == 1 and not e.messages[0].speaker for e in found):
        raise OneSided(
            f"{name}: every dialogue has only one message. Write a turn a line, with a blank line "
            "between dialogues and nowhere else. For a table, check own.conversation_column, and "
            "for captions raise opensubtitles.pause."
        )
