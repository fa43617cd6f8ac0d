"""Is a system's difference from the control more than the luck of the test set?"""

from typing import NotRequired, TypedDict

import numpy as np
from scipy import stats

from posterior_gan.evaluation.scores import Scores

RESAMPLES = 300


class Difference(TypedDict):
    difference: float
    low: float
    high: float
    p: NotRequired[float]
    significant: bool


def compare(
    systems: dict[str, Scores], control: Scores, dialogue: np.ndarray
) -> dict[str, dict[str, Difference]]:
    """Each system less the control, by metric. `dialogue` says which responses belong together.

    A bootstrap would repeat dialogues, and repeats lower Dist. So each resample is a random half
    of the dialogues, without repeats. A statistic varies over such halves as much as the whole
    test set's would over fresh test sets, which gives its standard error.
    """
    names, index = np.unique(dialogue, return_inverse=True)
    count = len(names)
    if count < 2:
        return {}
    random = np.random.default_rng(0)
    halves = [(random.permutation(count) < count // 2)[index] for _ in range(RESAMPLES)]
    # The root is 1 for an even count, whose halves are exact.
    reach = stats.t.ppf(0.975, count - 1) * np.sqrt(count // 2 / (count - count // 2))
    base, base_halves = control.metrics(), [control.metrics(half) for half in halves]

    results: dict[str, dict[str, Difference]] = {}
    for name, system in systems.items():
        results[name] = {}
        pairs = list(zip(map(system.metrics, halves), base_halves, strict=True))
        for metric, value in system.metrics().items():
            gap = value - base[metric]
            margin = float(reach * np.std([a[metric] - b[metric] for a, b in pairs], ddof=1))
            result = Difference(
                difference=gap, low=gap - margin, high=gap + margin, significant=abs(gap) > margin
            )
            if metric in system.table:
                result["p"] = paired_p((system.table[metric] - control.table[metric]).to_numpy())
                result["significant"] &= result["p"] < 0.05
            results[name][metric] = result
    return results


def paired_p(differences: np.ndarray) -> float:
    """The paired t-test's two-sided p, also where no difference varies."""
    if np.ptp(differences) < 1e-12:
        return float(abs(differences[0]) < 1e-12)
    return float(stats.ttest_1samp(differences, 0).pvalue)
