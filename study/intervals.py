"""Agreement with labels, with 95% intervals that resample whole prompts or conversations."""

from collections.abc import Callable

import numpy as np
from scipy import stats

_RESAMPLES = 1000

Statistic = Callable[[np.ndarray, np.ndarray], float]


def spearman(scores: np.ndarray, ratings: np.ndarray) -> float:
    return np.corrcoef(stats.rankdata(scores), stats.rankdata(ratings))[0, 1]


def auc(scores: np.ndarray, failed: np.ndarray) -> float:
    """The chance that a turn that failed scores below one that did not. A tie counts half."""
    good = (~failed).sum()
    return (stats.rankdata(scores)[~failed].sum() - good * (good + 1) / 2) / (good * failed.sum())


def resampled(
    statistic: Statistic, scores: np.ndarray, labels: np.ndarray, item: np.ndarray
) -> np.ndarray:
    """The statistic, and then its value in each draw of the items: -> [1 + draws]."""
    groups = [np.flatnonzero(item == each) for each in np.unique(item)]
    every = np.arange(len(groups))
    draws = np.random.default_rng(len(item)).choice(every, (_RESAMPLES, len(every)))
    rows = (np.concatenate([groups[at] for at in chosen]) for chosen in (every, *draws))
    with np.errstate(invalid="ignore"):  # A rare habit or failure may be in none of a draw's rows.
        return np.array([statistic(scores[each], labels[each]) for each in rows])


def interval(values: np.ndarray) -> str:
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return f"{values[0]:.2f} ({low:.2f}, {high:.2f})"
