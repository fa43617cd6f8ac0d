"""Fit the judge's coefficients: `make judge`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats
from sklearn.utils.extmath import randomized_svd

from posterior_gan.common.errors import plain_errors
from posterior_gan.common.hub import PINNED
from posterior_gan.judge.coefficients import SHIPPED, Coefficients, affine
from posterior_gan.judge.features import NAMED, Wording
from posterior_gan.judge.model import DEFAULT_MODEL
from posterior_gan.networks.hardware import claim_hardware
from study.readings import CachedReader
from study.sets import Measured, measure_all

LAYER = 20
LOGS = ("ABC-Eval", "ConTurE", "DBDC3", "MultiWOZ", "ConvAI2 volunteers", "CCPE", "ReDial")
_QUALITY_PENALTY, _REACTION_PENALTY = 12_000, 8_000
_NAMED_SCALE = 8  # The named features are few, so they are shrunk less.
_REACTION_WEIGHT = 1.5
_TIMES = {"long, planted": 4}  # It is small, and nothing else says that an answer should be whole.
_COMPONENTS = 31  # Of each regression's features, kept for a user's own.


class Predicted(NamedTuple):
    quality: np.ndarray
    quick: np.ndarray  # `quality` from a quick reading, as `score` has it.
    reaction: np.ndarray

    @property
    def fit(self) -> np.ndarray:
        return self.quick + np.nan_to_num(self.reaction)


class Ridge:
    """To the rank of a rating in its set.

    Features are centred in each set, so that a corpus's style teaches nothing.
    """

    def __init__(
        self, sets: Iterable[tuple[str, np.ndarray, np.ndarray]], penalty: float, named: int = 0
    ) -> None:
        """Each set is its corpus, [replies, features] and [replies]. Rows of NaN are left out."""
        corpora, given, centred, ranks = [], [], [], []
        for corpus, features, rating in sets:
            if (kept := ~np.isnan(features[:, 0])).any():
                rank = stats.zscore(stats.rankdata(rating))[kept]
                corpora += [corpus] * len(rank)
                given.append(features[kept])
                centred.append(features[kept] - features[kept].mean(0))
                ranks.append(rank - rank.mean())
        self._corpora, self._penalty, self._named = np.array(corpora), penalty, named
        self._given, self._centred, self._ranks = map(np.concatenate, (given, centred, ranks))

    def solve(self, without: str = "", components: int = 0) -> np.ndarray:
        """An affine map to the score and to principal components, from the other corpora alone."""
        kept = self._corpora != without
        scale = self._centred[kept].std(0) + np.float32(1e-3)
        scale[: self._named] /= _NAMED_SCALE
        rows = self._centred[kept] / scale
        gram = rows.T @ rows
        gram[np.diag_indices_from(gram)] += self._penalty
        wanted = rows.T @ self._ranks[kept].astype(rows.dtype)
        weights = linalg.cho_solve(linalg.cho_factor(gram), wanted)[:, None]
        if components:
            _, sizes, axes = randomized_svd(rows, components, random_state=0)
            weights = np.c_[weights, axes.T / sizes * np.sqrt(len(rows))]
        weights = weights / scale[:, None]
        return np.r_[weights, -self._given[kept].mean(0, keepdims=True) @ weights]


class Fits:
    def __init__(self, sets: Mapping[str, Measured]) -> None:
        self._sets = sets
        counted = [each for name, each in sets.items() for _ in range(_TIMES.get(name, 1))]
        before = ((each.corpus, each.features.before, each.rating) for each in counted)
        quick = ((each.corpus, each.features.quick, each.rating) for each in counted)
        after = ((each.corpus, each.features.after, each.rating) for each in counted)
        self._quality = Ridge(before, _QUALITY_PENALTY, len(NAMED))
        self._quick = Ridge(quick, _QUALITY_PENALTY, len(Wording._fields))
        self._reaction = Ridge(after, _REACTION_PENALTY)

    def maps(self, without: str = "", components: int = 0) -> tuple[np.ndarray, ...]:
        fits = (self._quality, self._quick, self._reaction)
        before, quick, after = (each.solve(without, components) for each in fits)
        return before, quick, _REACTION_WEIGHT * after

    def held_out(self, names: Iterable[str]) -> dict[str, Predicted]:
        """Each set's scores, from a fit that saw no set of its corpus."""
        chosen = {name: self._sets[name] for name in names}
        maps = {corpus: self.maps(corpus) for corpus in {each.corpus for each in chosen.values()}}

        def predicted(each: Measured) -> Predicted:
            given = (each.features.before, each.features.quick, each.features.after)
            return Predicted._make(found[:, 0] for found in map(affine, given, maps[each.corpus]))

        return {name: predicted(each) for name, each in chosen.items()}


def threshold(sets: Mapping[str, Measured], predicted: Mapping[str, Predicted]) -> float:
    """For each log, one held-out `fit` fails as many turns as people did. This is their median."""
    limits = [
        np.quantile(predicted[name].fit[found.usual], found.failed[found.usual].mean())
        for name, found in sets.items()
        if name in LOGS
    ]
    return round(float(np.median(limits)), 2)


def measured(precision: str = "float32") -> dict[str, Measured]:
    return measure_all(CachedReader(DEFAULT_MODEL, claim_hardware("auto", precision), LAYER))


def main() -> None:
    sets = measured()
    fits = Fits(sets)
    limit = threshold(sets, fits.held_out(LOGS))
    maps = fits.maps(components=_COMPONENTS)
    Coefficients(PINNED[DEFAULT_MODEL], LAYER, limit, *maps).save(SHIPPED)
    count = sum(len(each.rating) for each in sets.values())
    print(f"Fitted {SHIPPED} to {count:,} replies. The threshold is {limit}.")


if __name__ == "__main__":
    with plain_errors():
        main()
