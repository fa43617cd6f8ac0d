"""Fit the judge and its threshold to the user's labels, and measure what that gains."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from posterior_gan.review.labels import Marks
from posterior_gan.review.turns import Turn

FOLDS = 5
MIN_LABELS = 5  # Of each kind.
MAX_LABELS = 3000  # To learn from. Each takes memory, and more would add little.
# The ridge's penalty, and more for each feature. On public logs, much less made the judge worse.
_SHRINKAGE, _PER_FEATURE = 300, 4
_TRUST = 0.4  # About how well `fit` correlates with labels. It puts the two on one scale.
_BLOCK = 1024  # Turns whose features are in memory at once.


class Adapted(NamedTuple):
    fit: np.ndarray  # [turns].
    threshold: float
    notes: list[str]


def adapt(
    turns: Sequence[Turn],
    marks: Marks,
    fit: np.ndarray,
    threshold: float,
    features: Callable[[Sequence[Turn]], Iterator[np.ndarray]],
) -> Adapted:
    """A labelled turn's new `fit` is from a regression that saw no label of its conversation."""
    scored = ~np.isnan(fit)
    labelled = [at for at, turn in enumerate(turns) if scored[at] and turn.id in marks]
    labelled = sorted(random.Random(0).sample(labelled, min(len(labelled), MAX_LABELS)))
    right = np.array([marks[turns[at].id] for at in labelled], np.bool_)
    groups = np.array([turns[at].number for at in labelled])
    counts = f"{right.sum():,} right and {(~right).sum():,} wrong"
    if min(right.sum(), (~right).sum()) < MIN_LABELS or len(set(groups)) < FOLDS:
        note = (
            f"The labels ({counts}) decide their own turns, but are too few to adapt the judge. "
            f"That takes {MIN_LABELS} of each kind, in at least {FOLDS} conversations."
        )
        return Adapted(fit, threshold, [note])

    known = np.array(list(features([turns[at] for at in labelled])), np.float32)
    held_out = cross_validated(known, fit[labelled], right, groups)
    before, after = (roc_auc_score(right, each) for each in (fit[labelled], held_out))
    notes = [
        f"AUC on {counts} turns: {before:.2f} before and {after:.2f} after adapting, "
        "cross-validated by conversation."
    ]
    if after > before:
        model, fit = _correction(known, fit[labelled], right), fit.copy()
        rows = features(list(compress(turns, scored)))
        for block in np.array_split(np.flatnonzero(scored), scored.sum() // _BLOCK + 1):
            fit[block] += _predict(model, np.array([next(rows) for _ in block], np.float32))
        fit[labelled] = held_out
    else:
        notes.append(
            "That is no gain, so the scores stay as they were and only the threshold moves."
        )
    if before == 1 and np.array_equal(right, ~(fit[labelled] < threshold)):
        notes.append("The labels are the judge's own verdicts, so they say nothing of the judge.")
    return Adapted(fit, _threshold(fit[scored], fit[labelled], right), notes)


def cross_validated(
    features: np.ndarray, fit: np.ndarray, right: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Each turn's `fit`, as corrected by the labels of other groups: -> [turns]."""
    corrected = fit.copy()
    for train, test in GroupKFold(FOLDS, shuffle=True, random_state=0).split(fit, groups=groups):
        model = _correction(features[train], fit[train], right[train])
        corrected[test] += _predict(model, features[test])
    return corrected


def _correction(features: np.ndarray, fit: np.ndarray, right: np.ndarray) -> Pipeline:
    """A ridge regression on what `fit` gets wrong, so that few labels leave it nearly as it is."""
    wanted = (right - right.mean()) / (right.std() or 1) * fit.std() / _TRUST
    ridge = Ridge(_SHRINKAGE + _PER_FEATURE * features.shape[1], fit_intercept=False)
    return make_pipeline(StandardScaler(), ridge).fit(
        np.nan_to_num(features), wanted - (fit - fit.mean())
    )


def _predict(model: Pipeline, features: np.ndarray) -> np.ndarray:
    return model.predict(np.nan_to_num(features))


def _threshold(fit: np.ndarray, labelled: np.ndarray, right: np.ndarray) -> float:
    """The one that fails as many turns as the labels lead one to expect in the whole log.

    People mostly mark the lowest-scoring turns, so their share of failures is not the log's.
    The chance of failure at a given score is the same in both.
    """
    chance = make_pipeline(StandardScaler(), LogisticRegression(alpha=0.01))
    chance.fit(labelled[:, None], right)
    return float(np.quantile(fit, chance.predict_proba(fit[:, None])[:, 0].mean()))
