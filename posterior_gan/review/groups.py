"""The group that each turn is in, by one of the user's columns. Times become days."""

import datetime
import re
from collections.abc import Sequence
from typing import NamedTuple

import dateutil.parser

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.sheets import plain_name
from posterior_gan.review.turns import Turn

MAX_GROUPS = 1000
NONE = "(none)"
_CLOCK = r"(?:(?:T|,? +(?:at )?)\d{1,2}[:.]\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?){_CLOCK}")
_YEAR_LAST = re.compile(rf"((\d\d?)[-/.](\d\d?)[-/.](\d\d(?:\d\d)?)){_CLOCK}")
_IN_WORDS = re.compile(
    r"(?=.*\b\d{4}\b).*\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)", re.I
)
_EPOCH = re.compile(r"(1\d{9})(?:\d{3}){0,3}(?:\.\d+)?")  # From seconds to nanoseconds.
_NAMES_TIME = re.compile(r"time|date|day|created|sent|start|^ts$|at$")


class Groups(NamedTuple):
    column: str
    names: list[str]  # In the order in which to show them.
    of_turn: list[int]  # For each turn, the place of its group in `names`.


def group_turns(turns: Sequence[Turn], column: str, day_first: bool | None) -> Groups:
    values = _values(turns, column)
    days = _days(set(values) - {""}, column, day_first)
    found = {value: days.get(value) or (_natural(value), value or NONE) for value in set(values)}
    names = list(dict.fromkeys(name for _, name in sorted(found.values())))
    if len(names) > MAX_GROUPS:
        raise UserError(
            f"--by: {column!r} has {len(names):,} values, and the limit is {MAX_GROUPS:,}. "
            "Choose a column such as a version or a date."
        )
    places = {name: at for at, name in enumerate(names)}
    return Groups(column, names, [places[found[value][1]] for value in values])


def _values(turns: Sequence[Turn], column: str) -> list[str]:
    names = {name: None for turn in turns for name in _columns(turn)}
    found = [name for name in names if plain_name(name) == plain_name(column)]
    if not found:
        listed = ", ".join(map(repr, list(names)[:30]))
        raise UserError(f"--by: no column is called {column!r}. Found: {listed}.")
    name = column if column in found else found[0]
    return [_columns(turn).get(name, "").strip() for turn in turns]


def _columns(turn: Turn) -> dict[str, str]:
    """A reply also has the columns of what it answers, such as the user's intent."""
    columns = {"file": turn.dialogue.file or "", "speaker": turn.message.speaker}
    answered = [each.columns for each in turn.before()[-1:]]
    sources = [*answered, turn.dialogue.columns, turn.message.columns]
    return columns | {name: value for each in sources for name, value in each.items() if value}


def _natural(value: str) -> tuple:
    """So that v9 comes before v10, and no value last."""
    parts = re.split(r"(\d{1,18})", value)
    return not value, *(int(part) if at % 2 else part for at, part in enumerate(parts))


def _days(values: set[str], column: str, day_first: bool | None) -> dict[str, tuple[tuple, str]]:
    """If all the values are times, each one's day: a key to sort by, and a name."""
    if all(found := [_YEAR_LAST.fullmatch(value) for value in values]):
        # These days keep their spelling, since 01/02 may be either. At worst they are out of order.
        dates = list(filter(None, found))
        if not any(each[0] != each[1] or len(each[4]) == 4 for each in dates):
            return {}  # Versions, such as 1.2.10.
        first = day_first or any(int(each[2]) > 12 for each in dates)
        order = (4, 3, 2) if first else (4, 2, 3)
        return {each[0]: ((False, *map(int, each.group(*order))), each[1]) for each in dates}
    try:
        days = {value: _day(value, column) for value in values}
    except (ValueError, OverflowError):
        return {}
    return {value: (_natural(day), day) for value, day in days.items()}


def _day(value: str, column: str) -> str:
    if found := _YEAR_FIRST.fullmatch(value):
        return found[1]
    if (found := _EPOCH.fullmatch(value)) and _NAMES_TIME.search(plain_name(column)):
        return datetime.datetime.fromtimestamp(int(found[1]), datetime.UTC).date().isoformat()
    if len(value) < 60 and _IN_WORDS.match(value) and len(re.findall(r"\d+", value)) > 1:
        return dateutil.parser.parse(value, ignoretz=True).date().isoformat()
    raise ValueError(value)
