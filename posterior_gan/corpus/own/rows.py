"""Rows under a header, from a sheet or from JSON, as messages."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from posterior_gan.common.errors import UserError, located
from posterior_gan.corpus.own import roles
from posterior_gan.corpus.own.columns import ABSENT, Columns, candidates, find_columns
from posterior_gan.corpus.own.table import Entry, Reading
from posterior_gan.corpus.own.threads import plain_id
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.params.schema import Own

Row = tuple[str, list[str]]  # Where it is, and as many cells as the header has.

HINT = "Check own.speaker_column and own.conversation_column; none says that there is no such one."
_NOT_SPEECH = re.compile(r"[\W\d_]*|true|false", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"(id|ref|key|no|number)$")
_SENTENCE = re.compile(r"[^\W\d]{2}\W{0,2} \w+\W{0,2} [^\W\d]|[^\W\d][?!.？！。]$")


def is_sentence(text: str) -> bool:
    return bool(_SENTENCE.search(text[:200]))


def row_messages(
    name: str, header: tuple[str, ...], rows: list[Row], reading: Reading, listed: bool = False
) -> list[Entry]:
    """`listed` says that the rows are one list of several, and so likely one conversation."""
    settings = reading.settings
    with located(name):
        columns = _settled(header, rows, settings, listed)
    # With no column to tie them together, each exchange is a dialogue.
    untied = columns.conversation is None and columns.position is None
    apart = columns.reply is not None and untied and not listed
    used = set(vars(columns).values())
    unused = [at for at, title in enumerate(header) if title and at not in used]
    extra = _alpaca_input(header, columns)
    spoken = [at for at in unused if at != extra and _holds_sentences(rows, at)]
    reading.unread.update(header[at] for at in spoken if "system" not in header[at])
    if not listed:
        unused = [at for at in unused if not _holds_marks(header, rows, at)]
        with located(name):
            _refuse_second_text(header, rows, columns, spoken, settings)
            _refuse_overlooked(header, rows, columns, unused, settings)

    places = {key: at for key, at in vars(columns).items() if at is not None and key != "reply"}
    part, threaded = next(reading.parts), _is_threaded(header, columns)
    spoken = [columns.text, columns.reply, columns.conversation, extra]
    others = [(at, title) for at, title in enumerate(header) if title and at not in spoken]
    messages = []
    for where, cells in rows:
        kept = {title: sys.intern(cells[at]) for at, title in others if cells[at]}
        message = Entry(
            where,
            part=part,
            threaded=threaded,
            replies=(),
            columns=kept,
            **{k: cells[at] for k, at in places.items()},
        )
        if extra is not None:
            message.text = f"{message.text}\n{cells[extra]}".strip()
        if columns.reply is not None:
            message.speaker, message.columns = roles.USER, {}
            message.replies = (Entry(where, cells[columns.reply], roles.ASSISTANT, columns=kept),)
        if apart:
            message.part, message.conversation = next(reading.parts), message.id
        if message.text and plain_name(message.speaker) not in roles.BACKSTAGE:
            for meaning in ("conversation", "speaker"):
                if meaning in places and not getattr(message, meaning):
                    raise UserError(f"{where}: the message has no {meaning}. Fill it in.")
        messages.append(message)
    return messages


def _settled(header: tuple[str, ...], rows: list[Row], settings: Own, listed: bool) -> Columns:
    """The columns that the names suggest, corrected by what they hold."""
    columns = find_columns(header, settings)
    if columns.reply is not None:
        replied = not all(map(_NOT_SPEECH.fullmatch, _values(rows, columns.reply)))
        take_turns = None not in (columns.speaker, columns.conversation) and _varies(
            rows, columns.speaker or 0, columns.conversation
        )
        if candidates(header, "text", settings) and (take_turns or not replied):
            columns = find_columns(header, settings, exchanges=False)
        else:
            columns = replace(columns, speaker=None)
    if columns.parent is not None and (columns.id is None or not _values(rows, columns.parent)):
        columns = replace(columns, parent=None)
    if columns.conversation is None and columns.parent is None:
        columns = _with_repeating_id(header, rows, columns, settings, listed)
    if columns.speaker is not None and not _varies(rows, columns.speaker, columns.conversation):
        # A help desk may give the customer's id in every row, and the side in another column.
        others = candidates(header, "speaker", settings)
        varying = (at for at in others if _varies(rows, at, columns.conversation))
        columns = replace(columns, speaker=next(varying, columns.speaker))
    return columns


def _with_repeating_id(
    header: tuple[str, ...], rows: list[Row], columns: Columns, settings: Own, listed: bool
) -> Columns:
    """Where nothing else names the conversation, a plain `id` that repeats does."""
    if columns.id is None or columns.text is None or settings.conversation_column == ABSENT:
        return columns
    distinct = {(cells[columns.id], cells[columns.text]) for _, cells in rows if cells[columns.id]}
    counts = Counter(name for name, _ in distinct)
    sharing = sum(count for count in counts.values() if count > 1)
    if listed and columns.speaker is None and len(counts) == 2 <= _changes(rows, columns.id):
        return replace(columns, speaker=columns.id, id=None)  # As in ParlAI's logs.
    if sharing > len(distinct) / 2:
        return replace(columns, conversation=columns.id, id=None)
    if sharing and not listed:
        name = header[columns.id]
        raise UserError(
            f"{name} {counts.most_common(1)[0][0][:40]} is in several rows, but most are in one. "
            f"Set own.conversation_column to {name} if it names the conversation, or to {ABSENT}."
        )
    return columns


def _alpaca_input(header: tuple[str, ...], columns: Columns) -> int | None:
    """The column that holds the rest of an instruction."""
    names = list(map(plain_name, header))
    if columns.reply is None or names[columns.text or 0] != "instruction":
        return None
    return next((names.index(name) for name in ("input", "context") if name in names), None)


def _refuse_second_text(
    header: Sequence[str], rows: list[Row], columns: Columns, spoken: list[int], settings: Own
) -> None:
    """Stop if rows have no speaker and a second column of sentences, which may be the replies."""
    if columns.speaker is None and columns.reply is None and settings.speaker_column != ABSENT:
        for place in spoken:
            if len(set(_values(rows, place))) > 0.8 * len(rows):
                raise UserError(
                    f"the text of {header[place][:40]} would be in no turn. If it holds the "
                    "replies, rename it to reply. If each row is one message, set "
                    f"own.speaker_column to the column that names the speaker, or to {ABSENT}."
                )


def _refuse_overlooked(
    header: Sequence[str], rows: list[Row], columns: Columns, unused: list[int], settings: Own
) -> None:
    """Stop if an unknown column may name the conversation or the speaker, and none other does.

    To overlook it would silently run conversations, or speakers, together.
    """

    def repeats(place: int) -> bool:
        values = _values(rows, place)
        return len(values) > len(rows) / 2 and 1 < len(set(values)) < len(values)

    possible = {}
    if columns.reply is not None:  # Sets of exchanges have topics and labels, which repeat too.
        ids = (at for at in unused if _LIKE_AN_ID.search(plain_name(header[at])) and repeats(at))
        possible["conversation"] = list(ids) if columns.conversation is None else []
    elif columns.conversation is None and not _has_threads(header, rows, columns):
        possible["conversation"] = [
            at
            for at in unused
            if repeats(at) and (columns.speaker is None or _varies(rows, columns.speaker, at))
        ]
    if columns.speaker is None and columns.reply is None:
        possible["speaker"] = [
            at for at in unused if repeats(at) and _varies(rows, at, columns.conversation)
        ]
    asked = {
        meaning: places
        for meaning, places in possible.items()
        if places and getattr(settings, f"{meaning}_column") != ABSENT
    }
    problems = []
    for meaning, places in asked.items():
        # A conversation's rows tend to stand together, and speakers take turns.
        places.sort(key=lambda at: _changes(rows, at), reverse=meaning == "speaker")
        names = " or ".join(header[place][:40] for place in places[:5])
        problems.append(f"the {meaning}, but {names} may")
    if problems:
        options = " and ".join(f"own.{meaning}_column" for meaning in asked)
        raise UserError(
            f"no column is known to name {'; nor '.join(problems)}. "
            f"Set {options}, to {ABSENT} if there is no such column."
        )


def _is_threaded(header: Sequence[str], columns: Columns) -> bool:
    """Forums and Twitter say "parent" or "response". Chat apps say "reply" for a quotation."""
    name = "" if columns.parent is None else plain_name(header[columns.parent])
    return bool(re.search("parent|response|tweet|status", name))


def _has_threads(header: Sequence[str], rows: list[Row], columns: Columns) -> bool:
    parents = [] if columns.parent is None else _values(rows, columns.parent)
    enough = 1 if _is_threaded(header, columns) else len(rows) / 3
    ids = {plain_id(name) for name in _values(rows, columns.id or 0)} if parents else set()
    return sum(plain_id(name) in ids for name in parents) >= enough


def _values(rows: list[Row], place: int) -> list[str]:
    return [cells[place] for _, cells in rows if cells[place]]


def _changes(rows: list[Row], place: int) -> int:
    return sum(a != b for a, b in pairwise(_values(rows, place)))


def _holds_marks(header: Sequence[str], rows: list[Row], place: int) -> bool:
    values = {cells[place] for _, cells in rows}
    return len(values) < 9 and any(roles.marks({header[place]: each}) for each in values)


def _holds_sentences(rows: list[Row], place: int) -> bool:
    sample = rows[:200]
    return sum(map(is_sentence, _values(sample, place))) > len(sample) / 3


def _varies(rows: list[Row], place: int, within: int | None) -> bool:
    """Whether a column has two values among rows that agree in another."""
    seen: dict[str, str] = {}
    for _, cells in rows:
        value = cells[place].casefold()
        if value and seen.setdefault("" if within is None else cells[within], value) != value:
            return True
    return False
