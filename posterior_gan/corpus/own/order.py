"""Put each conversation's messages in order, and stop where the evidence disagrees."""

import datetime
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from posterior_gan.common.errors import UserError
from posterior_gan.corpus.own.columns import ABSENT
from posterior_gan.corpus.own.moments import (
    DAY_AND_MONTH,
    HOUR,
    NO_DATE,
    NUMBER,
    BadValue,
    sort_keys,
)
from posterior_gan.corpus.own.roles import is_turn
from posterior_gan.corpus.own.table import Entry
from posterior_gan.params.schema import Own

_CLOCK = re.compile(r"\d{1,2}(:|h\d|\.\d\d\.\d\d$|(\.\d\d)? ?[ap]m)", re.IGNORECASE)
_TWELVE_HOURS = re.compile(r"(?:^| )(?:0?[1-9]|1[0-2]):\d\d(?::\d\d)?$")
_LOCAL_NIGHT = re.compile(r"[ T]0?[12]:\d\d(?::\d\d(?:\.\d+)?)?(?: ?AM)?$", re.IGNORECASE)
_SHORT_DATE = re.compile(r"(\d\d)[./-](?:0[1-9]|1[0-2])[./-](0[1-9]|[12]\d|3[01])(?!\d)")
_REMEDY = "Or set own.order_column to another column, or to none for the file's order."

Places = list[list[int]]  # For each conversation, its messages' places among all.


def put_in_order(conversations: list[list[Entry]], settings: Own) -> None:
    """Conversations that have no times and no numbers stay as they are."""
    messages: list[Entry] = []
    places, keyed = [], []
    for each in conversations if settings.order_column != ABSENT else ():
        if any(m.date or m.time or m.position or m.id for m in each):
            # What gives no turn need not have a time.
            said = [m for m in each if m.date or m.time or m.position or is_turn(m)]
            keyed.append(each)
            places.append(list(range(len(messages), len(messages) + len(said))))
            messages += said
    try:
        ordered = _ordered(messages, places, settings)
    except BadValue as error:
        raise UserError(f"{messages[error.place].where}: {error} {_REMEDY}") from error
    for each, new, old in zip(keyed, ordered, places, strict=True):
        if new != old:
            timed = {id(messages[at]) for at in old}
            each[:] = [m for m in each if id(m) not in timed] + [messages[at] for at in new]


def _ordered(messages: list[Entry], places: Places, settings: Own) -> Places:
    moments = _moments(messages)
    positions = [each.position for each in messages]
    numbers = [sort_keys(positions, False)] if any(positions) else []
    if not moments:
        return _sorted(places, numbers, messages)
    keys = _moment_keys(moments, settings, lambda each: _sorted(places, each + numbers, messages))
    by_time = _sorted(places, keys + numbers, messages)
    by_number = _sorted(places, numbers + keys, messages)
    if by_time != by_number:
        # The file's own order casts the deciding vote.
        for order in (by_number, by_time):
            if _follows_file(order, places):
                return order
        raise BadValue(
            next(_moved(by_time, by_number))[0],
            "the times and the turn numbers give different orders. Correct one of them.",
        )
    if not numbers and by_time != places:
        _check_clock(moments[-1], keys[-1], by_time, places)
        if not settings.order_column:
            _check_lengths(moments, keys[-1], by_time, places, messages)
    return by_time


def _moments(messages: list[Entry]) -> list[list[str]]:
    """The columns that say when, leaving out any that is empty throughout."""
    # A spreadsheet gives a date its own midnight.
    dates = [each.date.removesuffix("T00:00:00").removesuffix(" 00:00:00") for each in messages]
    times = [each.time for each in messages]
    if not (any(dates) and any(times)):
        return [column for column in (dates, times) if any(column)]
    if all(map(_CLOCK.match, filter(None, times))):
        if all(map(NUMBER.fullmatch, dates)):
            return [dates, times]
        return [[f"{date} {time}".strip() for date, time in zip(dates, times, strict=True)]]
    within_a_day = all(NUMBER.fullmatch(time) and len(time.split(".")[0]) < 7 for time in times)
    return [dates, times] if within_a_day else [times]


def _moment_keys(
    moments: list[list[str]], settings: Own, order: Callable[[list[list[float]]], Places]
) -> list[list[float]]:
    """Day or month first, whichever the dates allow. If both, it must make no difference."""
    short = list(map(_SHORT_DATE.match, moments[0]))
    if settings.day_first is None and all(short):  # Of 24-01-31, the year is what changes less.
        firsts, lasts = ({each[n] for each in short if each} for n in (1, 2))
        if len(firsts) < len(lasts):
            moments = [[f"20{value}" for value in moments[0]], *moments[1:]]
    dated = [(at, m) for at, value in enumerate(moments[0]) if (m := DAY_AND_MONTH.search(value))]
    readings = [False, True] if settings.day_first is None else [settings.day_first]
    for place, match in dated:
        readings = [each for each in readings if int(match[2 if each else 1]) <= 12]
        if not readings:
            raise BadValue(
                place,
                f"{match[0]} has day and month in an unexpected order. Write one order "
                "throughout, and check own.day_first.",
            )
    first, *other = (
        [sort_keys(column, reading) for column in moments]
        for reading in (readings if dated else [False])
    )
    if other and order(other[0]) != order(first):
        place, match = next(each for each in dated if each[1][1] != each[1][2])
        raise BadValue(
            place,
            f"{match[0]} may be day first or month first, and the order of messages "
            "depends on it. Set own.day_first to true or false.",
        )
    return first


def _sorted(places: Places, columns: list[list[float]], messages: list[Entry]) -> Places:
    keys = list(zip(*columns, strict=True)) or [()] * len(messages)
    steps = [step for each in places for step in pairwise(each)]
    falls, rises = (sum(keys[s[a]] > keys[s[b]] for s in steps) for a, b in ((0, 1), (1, 0)))
    # In an export that runs newest first, messages with equal times run backwards too.
    backwards = falls > rises or (falls == rises and _ids_fall(steps, messages))
    return [sorted(each[::-1] if backwards else each, key=keys.__getitem__) for each in places]


def _ids_fall(steps: list[tuple[int, int]], messages: list[Entry]) -> bool:
    """Ids need not be in order, but they do not fall from first to last by chance."""
    ids = [(messages[a].id[:100], messages[b].id[:100]) for a, b in steps]
    return len(ids) > 1 and all(a.isdecimal() and b.isdecimal() and int(a) > int(b) for a, b in ids)


def _follows_file(order: Places, places: Places) -> bool:
    return order == places or order == [each[::-1] for each in places]


def _moved(order: Places, places: Places) -> Iterator[list[int]]:
    return (new for new, old in zip(order, places, strict=True) if new != old)


def _check_clock(values: list[str], keys: list[float], order: Places, places: Places) -> None:
    """A clock that starts again makes later messages look earlier."""
    midnight = NO_DATE.replace(tzinfo=datetime.UTC).timestamp()
    for a, b in (pair for each in _moved(order, places) for pair in pairwise(each)):
        if midnight <= keys[a] < keys[b] - 12 * HOUR < midnight + 12 * HOUR:
            raise BadValue(b, "this conversation may cross midnight. Add dates to the times.")
    newest_first = _follows_file(order, places) and len(values) > 2
    if not newest_first and all(map(_TWELVE_HOURS.search, values)):
        for each in (run for moved in _moved(order, places) for run in _either_way(moved)):
            falls = [(a, b) for a, b in pairwise(each) if keys[a] > keys[b]]
            if falls and all(_may_pass_noon(keys[a], keys[b]) for a, b in falls):
                problem = "the times may be on a 12-hour clock. Add AM and PM to them."
                raise BadValue(falls[0][1], problem)
    if not _follows_file(order, places):
        for a, b in (pair for each in _moved(order, places) for pair in pairwise(sorted(each))):
            if _LOCAL_NIGHT.search(values[b]) and 0 < keys[a] - keys[b] < HOUR:
                day = datetime.datetime.fromtimestamp(keys[b], datetime.UTC)
                if day.isoweekday() == 7 and day.month in (4, 10, 11):
                    raise BadValue(b, "the clocks may have gone back. Add offsets to the times.")


def _either_way(places: list[int]) -> tuple[list[int], list[int]]:
    """As the file has them, and from its end."""
    return sorted(places), sorted(places, reverse=True)


def _may_pass_noon(before: float, after: float) -> bool:
    return before // (24 * HOUR) == after // (24 * HOUR) and before - after > 6 * HOUR


def _check_lengths(
    moments: list[list[str]],
    keys: list[float],
    order: Places,
    places: Places,
    messages: list[Entry],
) -> None:
    """Small numbers may say how long a message took. Sorting by those breaks up the exchange."""

    def changes(conversations: Places) -> int:
        pairs = (pair for each in conversations for pair in pairwise(each))
        return sum(messages[a].speaker != messages[b].speaker for a, b in pairs)

    small = len(moments) == 1 and NUMBER.fullmatch(moments[0][0]) and min(keys) < 20_000
    if small and not _follows_file(order, places) and changes(order) <= changes(places):
        raise BadValue(
            next(_moved(order, places))[0],
            "the times are out of order, and may be how long messages took. If they do give the "
            "order, rename the column to position.",
        )
