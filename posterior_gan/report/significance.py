"""Is a row's difference from the baseline more than luck?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NotRequired, Self, TypedDict

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit  # Student's t, without scipy.stats' slow import.

from posterior_gan.evaluation.metric import ngrams
from posterior_gan.evaluation.metrics.dist import SIZES
from posterior_gan.evaluation.scores import Scores

RESAMPLES = 300


class Difference(TypedDict):
    difference: float
    low: float
    high: float
    p: float  # Below 0.05 exactly when the interval leaves out zero.
    significant: bool
    t_test_p: NotRequired[float]  # The paper's, which takes every reply for independent.


class Variance(NamedTuple):
    value: float
    freedom: int


@dataclass(frozen=True)
class Resampled:
    """How a row's metrics depend on the choice of dialogues. Rows of one split can be paired."""

    dialogues: int
    items: pd.DataFrame  # [responses, the metrics that have a value for each].
    halves: pd.DataFrame  # [RESAMPLES, metrics].
    influence: pd.DataFrame  # [dialogues and pairs of them, Dist's sizes].

    @classmethod
    def of(cls, scores: Scores, dialogue: np.ndarray) -> Self:
        """`dialogue` says which responses belong together."""
        index, _ = pd.factorize(dialogue)
        count, random = int(index.max()) + 1, np.random.default_rng(0)
        masks = ((random.permutation(count) < count // 2)[index] for _ in range(RESAMPLES))
        halves = pd.DataFrame([scores.metrics(mask) for mask in masks if mask.any()])
        said = list(scores.table["response"])
        influence = {name: _dist_influence(said, index, size) for name, size in SIZES.items()}
        items = scores.table[[name for name in halves if name in scores.table]].astype(float)
        return cls(count, items, halves, pd.DataFrame(influence).fillna(0))

    @classmethod
    def mean(cls, seeds: Sequence[Self]) -> Self:
        """That of the mean over several runs."""
        items, halves, influence = (
            [getattr(each, part) / len(seeds) for each in seeds]
            for part in ("items", "halves", "influence")
        )
        total = pd.concat(influence).groupby(level=[0, 1]).sum()
        return cls(seeds[0].dialogues, sum(items), sum(halves), total)

    def variance(self, other: Self, metric: str) -> Variance | None:
        """Of the difference between two rows, over fresh test sets. None if too little is scored.

        A mean varies over random halves of the dialogues as much as the whole set's would over
        fresh sets. Dist does not, since it rises as a set shrinks.
        """
        count = self.dialogues
        if count < 2 or metric not in self.halves or metric not in other.halves:
            return None
        if metric in SIZES:
            gaps = self.influence[metric].sub(other.influence[metric], fill_value=0)
            return Variance(_dist_variance(gaps), count - 1)
        spread = (self.halves[metric] - other.halves[metric]).var()
        # The ratio is 1 for an even count, whose halves are exact.
        value = spread * (count // 2) / (count - count // 2)
        return Variance(float(value), count - 1) if np.isfinite(value) else None


def compare(
    ours: Sequence[Mapping[str, float]],
    theirs: Sequence[Mapping[str, float]],
    paired: tuple[Resampled, Resampled] | None,
) -> dict[str, Difference]:
    """One row less another, on each metric that both have. Each row has an entry for each seed.

    The interval counts the luck of the test set where `paired` is given, and that of training
    where a row has several seeds.
    """
    found = {}
    for metric in ours[0]:
        if not all(metric in each for each in (*ours, *theirs)):
            continue
        a, b = (np.array([each[metric] for each in seeds]) for seeds in (ours, theirs))
        parts = [Variance(x.var(ddof=1) / len(x), len(x) - 1) for x in (a, b) if len(x) > 1]
        if paired and (of_items := paired[0].variance(paired[1], metric)):
            parts.append(of_items)
        elif len(parts) < 2:
            continue
        found[metric] = result = _interval(float(a.mean() - b.mean()), parts)
        if paired and all(metric in each.items for each in paired):
            gaps = paired[0].items[metric] - paired[1].items[metric]
            result["t_test_p"] = paired_p(gaps.to_numpy())
    return found


def paired_p(differences: np.ndarray) -> float:
    """The paired t-test's two-sided p on the scored items, also where no difference varies."""
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return 1.0
    count = len(differences)
    of_mean = Variance(differences.var(ddof=1) / count, count - 1)
    return _interval(float(differences.mean()), [of_mean])["p"]


def _interval(gap: float, parts: Sequence[Variance]) -> Difference:
    """At 95%, with the Welch-Satterthwaite degrees of freedom."""
    margin, p = 0.0, 0.0
    if variance := sum(part.value for part in parts):
        freedom = 1 / sum((part.value / variance) ** 2 / part.freedom for part in parts)
        margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance))
        p = float(2 * stdtr(freedom, -abs(gap) / np.sqrt(variance)))
    if abs(gap) < 1e-12:  # Rounding.
        gap, p = 0.0, 1.0
    low, high = gap - margin, gap + margin
    return Difference(difference=gap, low=low, high=high, p=p, significant=p < 0.05)


def _dist_influence(responses: Sequence[str], dialogue: np.ndarray, size: int) -> pd.Series:
    """What Dist owes to dialogue d alone, at (d, d), and to n-grams of just d and e, at (d, e)."""
    places: dict[tuple[str, ...], set[int]] = defaultdict(set)
    lengths = np.zeros(dialogue.max() + 1)
    for response, number in zip(responses, dialogue.tolist(), strict=True):
        grams = ngrams(response, size)
        lengths[number] += len(grams)
        for gram in grams:
            places[gram].add(number)
    total = max(lengths.sum(), 1)
    owed = defaultdict(float, {(d, d): -n * len(places) / total for d, n in enumerate(lengths)})
    for found in places.values():
        if len(found) <= 2:
            owed[min(found), max(found)] += 1
    return pd.Series(owed) / total


def _dist_variance(influence: pd.Series) -> float:
    """The jackknife over dialogues, less its bias.

    A count of distinct things varies by f1 - f2 + f3 - ..., where fk of them are seen k times
    (the Good-Toulmin series). The jackknife is f1 alone. The sum's tail is noisy, so this takes
    the mean of its first two partial sums, and never less than half the first.
    """
    alone = influence.index.get_level_values(0) == influence.index.get_level_values(1)
    first, second = influence[alone].var() * alone.sum(), (influence[~alone] ** 2).sum()
    return float(first - min(first, second) / 2)
