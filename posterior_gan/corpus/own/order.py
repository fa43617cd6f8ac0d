"""Put each conversation's messages in order, by a column of numbers, dates or times."""

import datetime
import re
import warnings
from functools import lru_cache
from itertools import pairwise

import dateutil.parser

from posterior_gan.common.errors import UserError

_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})*")
_DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}")
_NO_DATE = datetime.datetime(1904, 1, 1)
_HOUR = 3600


class BadOrder(UserError):
    """Carries the message's place, for the caller to turn into a line."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


def in_order(
    conversations: list[list[int]], columns: list[list[str]], day_first: bool | None
) -> list[list[int]]:
    """Sort each conversation, a list of places in `columns`, by one column after another."""
    dated = [
        (place, match)
        for column in columns
        for place, value in enumerate(column)
        if (match := _DAY_AND_MONTH.search(value))
    ]
    readings = [day_first] if day_first is not None else [False, True]
    for place, match in dated:
        readings = [each for each in readings if int(match[2 if each else 1]) <= 12]
        if not readings:
            raise BadOrder(
                place,
                f"{match[0]} has day and month in an unexpected order. Write one order "
                "throughout, and check own.day_first.",
            )
    first, *other = (
        _sorted(conversations, [_keys(column, reading) for column in columns])
        for reading in (readings if dated else [False])
    )
    if other and other[0] != first:
        place, match = next(each for each in dated if each[1][1] != each[1][2])
        raise BadOrder(
            place,
            f"{match[0]} may be day first or month first, and the order of messages "
            "depends on it. Set own.day_first to true or false.",
        )
    return first


def _sorted(conversations: list[list[int]], columns: list[list[float]]) -> list[list[int]]:
    keys = list(zip(*columns, strict=True))
    # In an export that runs newest first, messages with equal times run backwards too.
    steps = [(keys[a], keys[b]) for places in conversations for a, b in pairwise(places)]
    backwards = sum(a > b for a, b in steps) > sum(a < b for a, b in steps)
    ordered = [
        sorted(each[::-1] if backwards else each, key=keys.__getitem__) for each in conversations
    ]
    midnight = _NO_DATE.replace(tzinfo=datetime.UTC).timestamp()
    for a, b in (pair for places in ordered for pair in pairwise(places)):
        if midnight <= keys[a][0] < keys[b][0] - 12 * _HOUR < midnight + 12 * _HOUR:
            raise BadOrder(b, "this conversation may cross midnight. Add dates to the times.")
    return ordered


def _keys(values: list[str], day_first: bool) -> list[float]:
    # 1.234 is a fraction only beside numbers that cannot be thousands, such as 1.5.
    grouped = all(value.isdigit() or _GROUPED_NUMBER.fullmatch(value) for value in values)
    keys: list[float] = []
    for place, value in enumerate(values):
        try:
            if grouped:
                keys.append(int(re.sub(r"\D", "", value)))
            else:
                keys.append(_key(value, day_first))
        except (ValueError, OverflowError) as error:
            found = f"{value[:40]!r} is not a number, date or time" if value else "it has no time"
            raise BadOrder(
                place,
                f"{found}, so the message cannot be put in order. Correct it, or set "
                "own.order_column to another column, or to none for the file's order.",
            ) from error
        if bool(_NUMBER.fullmatch(value)) != bool(_NUMBER.fullmatch(values[0])) and not grouped:
            raise BadOrder(place, "the column mixes numbers and dates. Use one of the two.")
    return keys


@lru_cache(maxsize=2**16)  # dateutil is slow, and times to the minute repeat.
def _key(value: str, day_first: bool) -> float:
    if _NUMBER.fullmatch(value):
        return float(value.replace(",", "."))
    try:
        moment = datetime.datetime.fromisoformat(value)
    except ValueError:
        day_first = day_first and bool(_DAY_AND_MONTH.search(value))
        with warnings.catch_warnings(action="ignore"):  # About zone names, such as CET.
            moment = dateutil.parser.parse(value[:100], default=_NO_DATE, dayfirst=day_first)
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
