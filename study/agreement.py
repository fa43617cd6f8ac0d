"""How well the judge agrees with people, on corpora that it was not fitted to: `make agreement`."""

from collections.abc import Mapping, Sequence

import numpy as np
from tabulate import tabulate

from posterior_gan.common.errors import plain_errors
from posterior_gan.judge.features import NAMED
from study.fitting import LOGS, Fits, Predicted, measured, threshold
from study.intervals import auc, interval, resampled, spearman
from study.sets import WRITTEN, Measured

_RATED = (
    *("GRADE ConvAI2", "GRADE DailyDialog", "GRADE Empathetic"),
    *("FED", "USR Persona", "USR Topical", "Gupta", "Pang"),
)
_MAIN_LOGS, _MAIN_RATED = 4, 6  # The first few, whose mean is given.
# The best that we know of, each on the whole set. docs/judge.md has the sources.
_PUBLISHED = {
    "ABC-Eval": "0.69",
    "GRADE ConvAI2": "0.57",
    "GRADE DailyDialog": "0.36",
    "GRADE Empathetic": "0.40",
    "FED": "0.51",
    "USR Persona": "0.52",
    "USR Topical": "0.66",
    "Pang": "0.76",
}
_WITH_INTERVAL = ("`fit`", "`quality`", "`coherence`", "`fit` − `quality`")

Draws = dict[str, np.ndarray]  # By column, a figure and then its resampled values.


def _named(found: Measured, name: str) -> np.ndarray:
    return found.features.before[:, NAMED.index(name)]


def _scores(found: Measured, predicted: Predicted) -> dict[str, np.ndarray]:
    scores = {"`quality`": predicted.quality, "read quickly": predicted.quick}
    return scores | {"`coherence`": _named(found, "coherence")}


def _of_log(found: Measured, predicted: Predicted) -> Draws:
    reaction = np.nan_to_num(predicted.reaction)
    scores = {"`fit`": predicted.fit, "`--thorough`": predicted.quality + reaction}
    scores |= {"`reaction`": reaction, "`quality`": predicted.quick}
    scores |= {"`coherence`": _named(found, "coherence")}
    scores |= {"longer": _named(found, "log_length"), "earlier": -found.place}
    draws = {name: resampled(auc, each, found.failed, found.item) for name, each in scores.items()}
    return draws | {"`fit` − `quality`": draws["`fit`"] - draws["`quality`"]}


def _of_ratings(found: Measured, predicted: Predicted) -> Draws:
    scores = _scores(found, predicted) | {"longer": _named(found, "log_length")}
    return {
        name: resampled(spearman, each, found.rating, found.item) for name, each in scores.items()
    }


def _table(draws: Mapping[str, Draws], sizes: Mapping[str, str], main: int) -> str:
    first = list(draws.values())[:main]
    mean = {column: np.mean([each[column] for each in first], 0) for column in first[0]}
    sets = list(draws.items())
    rows = [
        [
            name,
            sizes.get(name, ""),
            *(interval(v) if k in _WITH_INTERVAL else f"{v[0]:.2f}" for k, v in found.items()),
            _PUBLISHED.get(name, ""),
        ]
        for name, found in (*sets[:main], ("**mean of these**", mean), *sets[main:])
    ]
    return _markdown(rows, ["", "read", *mean, "published"])


def _shares(sets: Mapping[str, Measured], predicted: Mapping[str, Predicted]) -> str:
    limit = threshold(sets, predicted)
    marks = {
        "by people": [sets[name].failed[sets[name].usual] for name in LOGS],
        f"`fit` below {limit}": [predicted[name].fit[sets[name].usual] < limit for name in LOGS],
    }
    rows = [[name, *(f"{each.mean():.0%}" for each in logs)] for name, logs in marks.items()]
    return _markdown(rows, ["", *LOGS])


def _model_labelled(sets: Mapping[str, Measured], predicted: Mapping[str, Predicted]) -> str:
    ours, long = (sets[name] for name in ("DailyDialog, generated", "MT-Bench-101, planted"))
    made, columns = ours.place > 0, {}
    for name, scores in _scores(ours, predicted["DailyDialog, generated"]).items():
        columns[name] = [
            resampled(auc, scores, made, ours.item),
            resampled(spearman, scores[made], ours.rating[made], ours.item[made]),
        ]
    for name, scores in _scores(long, predicted["MT-Bench-101, planted"]).items():
        whole, *spoilt = scores.reshape(-1, 4).T
        columns[name] += [
            resampled(lambda a, b: float(np.mean(a > b)), whole, each, np.arange(len(whole)))
            for each in spoilt
        ]
    names = (
        f"AUC, {(~made).sum()} true replies against {made.sum()} generated",
        "Spearman with the blind ratings, among the generated",
        f"share of {len(whole)} long answers that beat their first half, by words",
        "that beat their first half, by sentences",
        "that beat another conversation's answer",
    )
    rows = zip(names, *(map(interval, each) for each in columns.values()), strict=True)
    return _markdown(list(rows), ["", *columns])


def _markdown(rows: Sequence[Sequence[str]], heads: Sequence[str]) -> str:
    return tabulate(rows, heads, "github", disable_numparse=True)


def main() -> None:
    sets = measured()
    predicted = Fits(sets).held_out(name for name in sets if sets[name].corpus != WRITTEN)
    logs = {name: _of_log(sets[name], predicted[name]) for name in LOGS}
    rated = {name: _of_ratings(sets[name], predicted[name]) for name in _RATED}
    turns = {name: f"{sets[name].failed.sum()} of {len(sets[name].failed)}" for name in LOGS}
    replies = {name: str(len(sets[name].rating)) for name in _RATED}
    print("Every figure is from a fit that saw no set of the same corpus (95% interval).")
    print(f"\nAUC for turns that people marked as failed:\n\n{_table(logs, turns, _MAIN_LOGS)}")
    print(f"\nShare of turns that failed:\n\n{_shares(sets, predicted)}")
    print(f"\nSpearman correlation with people's ratings:\n\n{_table(rated, replies, _MAIN_RATED)}")
    print(f"\nModel-labelled replies, and planted faults:\n\n{_model_labelled(sets, predicted)}")


if __name__ == "__main__":
    with plain_errors():
        main()
