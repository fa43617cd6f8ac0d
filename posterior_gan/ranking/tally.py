"""Sum up ratings of single replies: each system against the baseline, sample by sample."""

from itertools import combinations
from typing import Any

import pandas as pd
from scipy import stats

from posterior_gan.ranking.layout import RATING

BAD = 2  # A reply is bad if the raters' mean is at most this.


def tally(rows: pd.DataFrame, baseline: str) -> dict[str, Any]:
    """From columns rater, sample, systems (all that gave the reply), words and rating."""
    means = rows.explode("systems").groupby(["sample", "systems"])[[RATING, "words"]].mean()
    rating, words = means[RATING].unstack(), means["words"].unstack()
    systems = {}
    for name in rating:
        gain, no_longer = rating[name] - rating[baseline], words[name] <= words[baseline]
        margin = stats.t.ppf(0.975, len(gain) - 1) * gain.sem() if len(gain) > 1 else None
        systems[name] = {
            "mean": _rounded(rating[name].mean()),
            "gain": _rounded(gain.mean()),
            "margin": _rounded(margin),
            "wins": int((gain > 0).sum()),
            "losses": int((gain < 0).sum()),
            "wins_no_longer": int((gain[no_longer] > 0).sum()),
            "losses_no_longer": int((gain[no_longer] < 0).sum()),
            "bad": _rounded((rating[name] <= BAD).mean()),
            "words": _rounded(words[name].mean()),
        }
    replies = rows.assign(reply=rows["systems"].str[0])
    by_rater = replies.pivot(index=["sample", "reply"], columns="rater", values=RATING)
    return {
        "raters": by_rater.shape[1],
        "samples": len(rating),
        "baseline": baseline,
        "systems": systems,
        "agreement": agreement(by_rater),
    }


def agreement(by_rater: pd.DataFrame) -> float | None:
    """The mean Spearman correlation over pairs of columns."""
    spearman = by_rater.corr("spearman")
    pairs = pd.Series([spearman.loc[pair] for pair in combinations(spearman, 2)], dtype=float)
    return _rounded(pairs.mean())


def _rounded(value: Any) -> float | None:
    return None if pd.isna(value) else round(float(value), 4)
