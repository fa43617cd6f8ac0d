"""From records of one message each, in a table or in JSON, to dialogues."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.dialogue import Dialogue
from posterior_gan.corpus.own.columns import ABSENT, Columns
from posterior_gan.corpus.own.order import BadOrder, in_order
from posterior_gan.corpus.sheets import Row
from posterior_gan.params.schema import Own

_NOT_SPEAKERS = ("system", "developer", "tool", "function")
_CLOCK = re.compile(r"\d{1,2}(:| ?[ap]m)", re.IGNORECASE)


def with_repeating_id(columns: Columns, rows: list[Row]) -> Columns:
    """Where nothing else names the conversation, a plain `id` that repeats does."""
    if columns.conversation is None and columns.serial is not None:
        ids = [cells[columns.serial] for _, cells in rows if cells[columns.serial]]
        if len(set(ids)) < len(ids):
            return replace(columns, conversation=columns.serial, serial=None)
    return columns


def refuse_overlooked(
    header: Sequence[str], rows: list[Row], columns: Columns, settings: Own
) -> None:
    """Stop if an unknown column may name the conversation or the speaker, and none other does.

    To overlook it would silently run conversations, or speakers, together.
    """
    for meaning in ("conversation", "speaker"):
        if getattr(columns, meaning) is None and getattr(settings, f"{meaning}_column") != ABSENT:
            for place in columns.unknown:
                values = [cells[place] for _, cells in rows if cells[place]]
                if len(values) > len(rows) / 2 and 1 < len(set(values)) < len(values):
                    raise UserError(
                        f"no column is known to name the {meaning}, but {header[place][:40]} may. "
                        f"Set own.{meaning}_column, to {ABSENT} if there is no such column."
                    )


def to_dialogues(
    rows: list[Row],
    columns: Columns,
    day_first: bool | None,
    where: Callable[[int], str],
    skipped: Counter[str],
) -> Iterator[Dialogue]:
    """Group `rows`, all as wide as the header, put them in order, and join a speaker's messages."""
    text, speaker = columns.text, columns.speaker
    assert text is not None
    kept = []
    for number, cells in rows:
        if speaker is not None and cells[speaker].casefold() in _NOT_SPEAKERS:
            skipped["system and tool messages"] += 1
        elif not cells[text]:
            skipped["messages without text"] += 1
        else:
            for meaning, column in (("conversation", columns.conversation), ("speaker", speaker)):
                if column is not None and not cells[column]:
                    raise UserError(f"{where(number)}: the message has no {meaning}. Fill it in.")
            kept.append((number, cells))

    grouped = defaultdict(list)
    for place, (_, cells) in enumerate(kept):
        name = "" if columns.conversation is None else cells[columns.conversation]
        grouped[unicodedata.normalize("NFKC", name)].append(place)
    conversations = list(grouped.values())
    if columns.sorts and (keys := _order_keys(kept, columns)):
        try:
            conversations = in_order(conversations, keys, day_first)
        except BadOrder as error:
            raise UserError(f"{where(kept[error.place][0])}: {error}") from error

    for places in conversations:
        messages = [kept[place][1] for place in places]
        own_id = None if columns.conversation is None else messages[0][columns.conversation]
        if speaker is None:
            yield Dialogue([cells[text] for cells in messages], conversation=own_id)
            continue
        turns = [list(run) for _, run in groupby(messages, lambda cells: cells[speaker].casefold())]
        yield Dialogue(
            [" ".join(cells[text] for cells in turn) for turn in turns],
            [turn[0][speaker] for turn in turns],
            conversation=own_id,
        )


def _order_keys(rows: list[Row], columns: Columns) -> list[list[str]]:
    """The columns to sort by, leaving out any that is empty throughout."""

    def values(column: int) -> list[str]:
        return [cells[column] for _, cells in rows]

    moments = [values(column) for column in columns.order]
    if len(moments) == 2 and all(map(_CLOCK.match, filter(None, moments[1]))):
        # A spreadsheet gives a date its own midnight.
        dates = (date.removesuffix("T00:00:00") for date in moments[0])
        moments = [[f"{date} {time}".strip() for date, time in zip(dates, moments[1], strict=True)]]
    keys = moments[-1:] + ([] if columns.position is None else [values(columns.position)])
    if keys := [key for key in keys if any(key)]:
        return keys
    # Message ids need not be in order. If they fall from first to last, the export is newest first.
    ids = [] if columns.serial is None else values(columns.serial)
    falling = all(map(str.isdecimal, ids)) and all(int(a) > int(b) for a, b in pairwise(ids))
    return [ids] if falling and len(ids) > 2 else []
