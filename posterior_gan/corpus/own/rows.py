"""Rows under a header, from a sheet or from JSON, as messages."""

import re
import sys
from collections import Counter
from dataclasses import replace
from itertools import pairwise, repeat

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.own import roles
from posterior_gan.corpus.own.columns import ABSENT, Columns, candidates, find_columns
from posterior_gan.corpus.own.table import Chat, Entry, Reading
from posterior_gan.corpus.own.threads import plain_id
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own
from posterior_gan.text.conversation import ASSISTANT, USER

Row = tuple[str, dict[str, str]]  # Where it is, and its cells.

_NOT_SPEECH = re.compile(r"[\W\d_]*|true|false", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"(id|ref|key|no|number)$")
_SENTENCE = re.compile(r"[^\W\d]{2}\W{0,2} \w+\W{0,2} [^\W\d]|[^\W\d][?!.？！。]$")
# Forums and Twitter say "parent" or "response". Chat apps say "reply" for a quotation.
_THREADED = re.compile("parent|response|tweet|status")


def is_sentence(text: str) -> bool:
    return bool(_SENTENCE.search(text[:200]))


def row_chats(
    name: str, header: tuple[str, ...], rows: list[Row], reading: Reading, listed: bool = False
) -> list[Chat]:
    """`listed` says that the rows are one list of several, and so likely one conversation."""
    with located(name):
        at = _settled(header, rows, reading.settings, listed)
        alpaca = at.reply and plain_name(at.text) == "instruction"  # It goes on in another column.
        extra = next((k for k in header if alpaca and plain_name(k) in ("input", "context")), "")
        used = {*vars(at).values(), extra, *candidates(header, "position", reading.settings)}
        unused = [key for key in header if key not in used and not _is_understood(rows, key)]
        spoken = [key for key in unused if _holds_sentences(rows, key)]
        reading.unread.update(spoken)
        if not listed:
            _refuse_second_text(rows, at, spoken, reading.settings)
            _refuse_overlooked(rows, at, unused, reading.settings)
    threaded, entries, apart = bool(_THREADED.search(plain_name(at.parent))), [], []
    keys = at.text, at.speaker, at.conversation, at.date, at.time, at.position, at.id, at.parent
    taken = {*keys[:3], at.reply, extra}
    marked = any(map(roles.may_mark, set().union(*(cells for _, cells in rows)) - {at.speaker}))
    marked = marked or _is_understood(rows, at.speaker)
    for where, cells in rows:
        marks = roles.marks(cells) if marked else ()
        if roles.NOTE in marks:
            reading.skipped[roles.NOTE] += 1
            continue
        columns = {k: sys.intern(v) for k, v in cells.items() if v and k not in taken}
        entry = Entry(where, *map(cells.get, keys, repeat("")), columns=columns, threaded=threaded)
        if at.reply:
            entry.text, entry.speaker = f"{entry.text}\n{cells.get(extra, '')}".strip(), USER
            entry.replies = (Entry(where, cells.get(at.reply, ""), ASSISTANT, columns=columns),)
            entry.columns, entry.replies[0].learn = {}, roles.CONTEXT not in marks
        elif marks:
            entry.role = ASSISTANT if ASSISTANT in marks else USER if USER in marks else None
            entry.learn = roles.CONTEXT not in marks
        # With nothing to tie them together, each exchange is a dialogue.
        if at.reply and not (listed or entry.conversation or entry.position):
            entry.conversation = entry.id
            apart.append(Chat([entry]))
            continue
        unnamed = at.speaker and not entry.speaker
        if (unnamed or (at.conversation and not entry.conversation)) and roles.is_turn(entry):
            missing = "speaker" if unnamed else "conversation"
            raise UserError(f"{where}: the message has no {missing}. Fill it in.")
        entries.append(entry)
    return [Chat(entries), *apart] if entries else apart


def _settled(header: tuple[str, ...], rows: list[Row], settings: Own, listed: bool) -> Columns:
    """The columns that the names suggest, corrected by what they hold."""
    at = find_columns(header, settings)
    if at.reply:
        replied = not all(map(_NOT_SPEECH.fullmatch, _values(rows, at.reply)))
        take_turns = at.conversation and _varies(rows, at.speaker, at.conversation)
        if candidates(header, "text", settings) and (take_turns or not replied):
            at = find_columns(header, settings, exchanges=False)
        else:
            at = replace(at, speaker="")
    if at.parent and not (at.id and _values(rows, at.parent)):
        at = replace(at, parent="")
    if at.id and not (at.conversation or at.parent or settings.conversation_column == ABSENT):
        at = _with_repeating_id(rows, at, listed)
    if at.speaker and not _varies(rows, at.speaker, at.conversation):
        # A help desk may give the customer's id in every row, and the side in another column.
        others = candidates(header, "speaker", settings)
        varying = (key for key in others if _varies(rows, key, at.conversation))
        at = replace(at, speaker=next(varying, at.speaker))
    ordered = plain_name(at.position) in ("order", "step", "position")
    if ordered and not {"0", "1"}.intersection(_values(rows, at.position)):
        if not listed and _varies(rows, at.position, at.conversation):
            raise UserError(
                f"{at.position} does not start at 0 or 1, so it may not number the turns. If it "
                f"does, set own.order_column to it. If not, set that to a time, or to {ABSENT}."
            )
        at = replace(at, position="")
    return at


def _with_repeating_id(rows: list[Row], at: Columns, listed: bool) -> Columns:
    """Where nothing else names the conversation, a plain `id` that repeats does."""
    distinct = {(cells[at.id], cells.get(at.text)) for _, cells in rows if cells.get(at.id)}
    counts = Counter(name for name, _ in distinct)
    sharing = sum(count for count in counts.values() if count > 1)
    if listed and not at.speaker and len(counts) == 2 <= _changes(rows, at.id):
        return replace(at, speaker=at.id, id="")  # As in ParlAI's logs.
    if sharing > len(distinct) / 2:
        return replace(at, conversation=at.id, id="")
    if sharing and not listed:
        raise UserError(
            f"{at.id} {counts.most_common(1)[0][0][:40]} is in several rows, but most are in one. "
            f"Set own.conversation_column to {at.id} if it names the conversation, or to {ABSENT}."
        )
    return at


def _refuse_second_text(rows: list[Row], at: Columns, spoken: list[str], settings: Own) -> None:
    """Stop if rows have no speaker and a second column of sentences, which may be the replies."""
    for key in () if at.speaker or at.reply or settings.speaker_column == ABSENT else spoken:
        if len(set(_values(rows, key))) > 0.8 * len(rows):
            raise UserError(
                f"the text of {key[:40]} would be in no turn. If it holds the replies, rename it "
                "to reply. If each row is one message, set own.speaker_column to the column that "
                f"names the speaker, or to {ABSENT}."
            )


def _refuse_overlooked(rows: list[Row], at: Columns, unused: list[str], settings: Own) -> None:
    """Stop if an unknown column may name the conversation or the speaker, and none other does.

    To overlook it would silently run conversations, or speakers, together.
    """

    def repeats(key: str) -> bool:
        values = _values(rows, key)
        return len(values) > len(rows) / 2 and 1 < len(set(values)) < len(values)

    chats, speakers = [], []
    if at.reply and not at.conversation:  # Sets of exchanges have topics, which repeat too.
        chats = [key for key in unused if _LIKE_AN_ID.search(plain_name(key)) and repeats(key)]
    elif not at.conversation and not _has_threads(rows, at):
        chats = [
            k for k in unused if repeats(k) and (not at.speaker or _varies(rows, at.speaker, k))
        ]
    if not at.reply and not _varies(rows, at.speaker, at.conversation):
        speakers = [key for key in unused if repeats(key) and _varies(rows, key, at.conversation)]
    problems = {}
    for meaning, keys in (("conversation", chats), ("speaker", speakers)):
        # A conversation's rows tend to stand together, and speakers take turns.
        keys.sort(key=lambda key: _changes(rows, key), reverse=meaning == "speaker")
        if keys and getattr(settings, f"{meaning}_column") != ABSENT:
            names = " or ".join(key[:40] for key in keys[:5])
            problems[f"own.{meaning}_column"] = f"the {meaning}, but {names} may"
    if problems:
        raise UserError(
            f"no column is known to name {'; nor '.join(problems.values())}. "
            f"Set {' and '.join(problems)}, to {ABSENT} if there is no such column."
        )


def _has_threads(rows: list[Row], at: Columns) -> bool:
    enough = 1 if _THREADED.search(plain_name(at.parent)) else len(rows) / 3
    ids = set(map(plain_id, _values(rows, at.id))) if at.parent else set()
    return bool(ids) and sum(plain_id(name) in ids for name in _values(rows, at.parent)) >= enough


def _values(rows: list[Row], key: str) -> list[str]:
    return [value for _, cells in rows if (value := cells.get(key))]


def _changes(rows: list[Row], key: str) -> int:
    return sum(a != b for a, b in pairwise(_values(rows, key)))


def _is_understood(rows: list[Row], key: str) -> bool:
    cells = [{key: value} for value in set(_values(rows, key))] if roles.may_mark(key) else []
    return any(roles.marks(each) or roles.take_system(each) for each in cells)


def _holds_sentences(rows: list[Row], key: str) -> bool:
    sample = rows[:200]
    return sum(map(is_sentence, _values(sample, key))) > len(sample) / 3


def _varies(rows: list[Row], key: str, within: str) -> bool:
    """Whether a column has two values among rows that agree in another."""
    seen: dict[str | None, str] = {}
    for _, cells in rows if key else ():
        value = cells.get(key, "").casefold()
        if value and seen.setdefault(cells.get(within), value) != value:
            return True
    return False
