"""How often turns fail, and whether groups differ by more than luck.

Turns of one conversation fail together, so intervals count conversations and not turns.
"""

from collections.abc import Sequence
from itertools import combinations
from math import hypot, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from posterior_gan.review.groups import Groups
from posterior_gan.review.turns import Verdict

_ERROR = 0.05
_MAX_PAIRED = 5  # Groups. With more, each is compared with all the others together.
REST = "the rest"


class Rate(NamedTuple):
    turns: int
    conversations: int
    failed: int
    rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.rate:.0%} ({self.low:.0%} to {self.high:.0%})"


class Comparison(NamedTuple):
    group: str
    other: str
    difference: float  # The group's rate less the other's.
    low: float
    high: float
    differs: bool

    def __str__(self) -> str:
        gap = "{:+.0f} points ({:+.0f} to {:+.0f})".format(*(100 * each for each in self[2:5]))
        if not self.differs:
            return f"{self.group} and {self.other} do not clearly differ: {gap}."
        way = "more" if self.difference > 0 else "less"
        return f"{self.group} fails {way} often than {self.other}: {gap}."


class Rates(NamedTuple):
    overall: Rate | None  # None if no turn has a verdict.
    by: str | None
    groups: list[tuple[str, Rate]]
    comparisons: list[Comparison]

    def summary(self) -> str:
        if not (rate := self.overall):
            return "No turn has a score."
        return f"{rate.failed:,} of {rate.turns:,} turns failed: {rate}."

    def sentences(self) -> list[str]:
        """Of many comparisons, only those that found something."""
        found = [str(each) for each in self.comparisons if each.differs]
        if len(self.comparisons) <= 3:
            return list(map(str, self.comparisons))
        return [*found, f"No {'other ' * bool(found)}difference is clear."]

    def as_json(self) -> dict[str, Any]:
        return {
            "by": self.by,
            "overall": self.overall and self.overall._asdict(),
            "groups": [{"group": name, **rate._asdict()} for name, rate in self.groups],
            "comparisons": [each._asdict() for each in self.comparisons],
        }


def failure_rates(verdicts: Sequence[Verdict], groups: Groups | None) -> Rates:
    known = np.array([each.failed is not None for each in verdicts], bool)
    failed = np.array([bool(each.failed) for each in verdicts], bool)[known]
    conversation = np.array([each.turn.number for each in verdicts], int)[known]
    overall = rate(failed, conversation) if known.any() else None
    if not groups:
        return Rates(overall, None, [], [])
    group, names = np.array(groups.of_turn)[known], [*groups.names, REST]
    present = np.unique(group).tolist()
    pairs = [(later, first) for first, later in combinations(present[: _MAX_PAIRED + 1], 2)]
    if len(present) > _MAX_PAIRED:
        pairs = [(each, -1) for each in present]

    def among(chosen: np.ndarray, error: float = _ERROR) -> Rate:
        return rate(failed[chosen], conversation[chosen], error)

    comparisons = []
    for one, other in pairs:
        sides = (group == one, group != one if other < 0 else group == other)
        # Bonferroni: were all groups alike, any difference at all would be found once in twenty.
        first, second = (among(side, _ERROR / len(pairs)) for side in sides)
        comparisons.append(Comparison(names[one], names[other], *_difference(first, second)))
    found = [(names[each], among(group == each)) for each in present]
    return Rates(overall, groups.column, found, comparisons)


def rate(failed: np.ndarray, conversation: np.ndarray, error: float = _ERROR) -> Rate:
    """With Wilson's interval, for as many independent turns as would vary this much."""
    _, index = np.unique(conversation, return_inverse=True)
    turns, count, share = len(failed), int(index.max()) + 1, float(failed.mean())
    if count == 1:
        return Rate(turns, 1, int(failed.sum()), share, 0.0, 1.0)
    variance = (np.bincount(index, failed - share) ** 2).sum() * count / (count - 1) / turns**2
    size = min(share * (1 - share) / variance, turns) if variance > 1e-15 else count
    spread = float(stats.t.isf(error / 2, count - 1) ** 2 / size)
    centre = (share + spread / 2) / (1 + spread)
    half = sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return Rate(
        turns, count, int(failed.sum()), share, max(centre - half, 0), min(centre + half, 1)
    )


def _difference(one: Rate, other: Rate) -> tuple[float, float, float, bool]:
    """With Newcombe's interval, which is made of those of the two rates."""
    gap = one.rate - other.rate
    low = gap - hypot(one.rate - one.low, other.high - other.rate)
    high = gap + hypot(one.high - one.rate, other.rate - other.low)
    return gap, low, high, not low <= 0 <= high
