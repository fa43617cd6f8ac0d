"""A column of numbers, dates or times as numbers to sort by."""

import datetime
import re

import dateutil.parser

from posterior_gan.common.errors import UserError

HOUR = 3600
NO_DATE = datetime.datetime(1904, 1, 1)
NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
DAY_AND_MONTH = re.compile(r"(?<![\d./:-])(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}")
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})*")
_DOTTED_CLOCK = re.compile(r"(?<=\d{2}[ T])(\d{1,2})\.(\d\d)(?:\.(\d\d))?(?![\d.])")
_ZONE = re.compile(r"\b(?![AP]M|SAT|OCT|SEPT|AT)[A-Z]{1,4}T\b")
# Hours from UTC of the zones whose name changes with the season.
_ZONES = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"GMT": 0, "BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


class BadValue(UserError):
    """Carries the value's place in its column, for the caller to turn into a line."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


def sort_keys(values: list[str], day_first: bool) -> list[float]:
    # 1.234 is a fraction only beside numbers that cannot be thousands, such as 1.5.
    if all(value.isdecimal() or _GROUPED_NUMBER.fullmatch(value) for value in values):
        return [int(re.sub(r"\D", "", value[:100])) for value in values]
    keys: dict[str, float] = {}
    zones, numbers = set(), bool(NUMBER.fullmatch(values[0]))
    for place, value in enumerate(values):
        if value in keys:  # dateutil is slow, and times to the minute repeat.
            continue
        try:
            keys[value] = _key(value, day_first)
        except (ValueError, OverflowError) as error:
            found = f"{value[:40]!r} is not a number, date or time" if value else "it has no time"
            raise BadValue(place, f"{found}, so it cannot be put in order. Correct it.") from error
        if bool(NUMBER.fullmatch(value)) != numbers:
            raise BadValue(place, "the column mixes numbers and dates. Use one of the two.")
        zones.update(_ZONE.findall(value))
        if len(zones) > 1 and not zones <= _ZONES.keys():
            names = " and ".join(sorted(zones))
            raise BadValue(place, f"the times are in {names}. Write offsets, such as +02:00.")
    return [keys[value] for value in values]


def _key(value: str, day_first: bool) -> float:
    if NUMBER.fullmatch(value):
        return float(value.replace(",", "."))
    value = _DOTTED_CLOCK.sub(lambda clock: ":".join(filter(None, clock.groups())), value)
    try:
        moment = datetime.datetime.fromisoformat(value)
    except ValueError:
        day_first = day_first and bool(DAY_AND_MONTH.search(value))
        moment = dateutil.parser.parse(
            value[:100], default=NO_DATE, dayfirst=day_first, tzinfos=_offset
        )
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def _offset(name: str | None, written: int | None) -> int:
    return written or _ZONES.get(name or "", 0) * HOUR
