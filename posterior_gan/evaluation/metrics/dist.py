"""Dist-n: the share of all the replies' n-grams that are distinct."""

import numpy as np
import pandas as pd

from posterior_gan.evaluation.metric import Metric, Total, occurrences
from posterior_gan.evaluation.names import DIVERSITY, Measure

SIZES = {"dist_1": 1, "dist_2": 2, "dist_3": 3}


class Dist(Metric):
    measures = tuple(Measure(name, 1, DIVERSITY) for name in SIZES)

    @staticmethod
    def total(table: pd.DataFrame) -> Total:
        found = {name: occurrences(table["response"], size, {}) for name, size in SIZES.items()}
        return lambda chosen: {
            name: _distinct_share(ids[chosen[rows]]) for name, (ids, rows) in found.items()
        }


def _distinct_share(ids: np.ndarray) -> float:
    return np.count_nonzero(np.bincount(ids)) / max(len(ids), 1)
