"""Each metric's Spearman correlation with people's ratings: `make agreement`."""

import numpy as np
import pandas as pd
from scipy import stats
from tabulate import tabulate

from posterior_gan.common.errors import plain_errors
from posterior_gan.corpus.cutting import normalised
from posterior_gan.corpus.public import read_dailydialog
from posterior_gan.evaluation.scores import Scores
from study import ratings
from study.measuring import Measurer

_WITHOUT_REFERENCE = ("coherence", "query_overlap", "copying", "repetition", "length")
_WITH_REFERENCE = (
    *("coherence", "judge_reference", "judge_future", "bleu_1", "bleu_2", "bleu_4"),
    *("greedy", "average", "extrema", "context_greedy"),
)
_RESAMPLES = 2000


def correlation(scores: np.ndarray, people: np.ndarray, query: np.ndarray) -> tuple[float, ...]:
    """Spearman's, and its 95% interval. Replies to one `query` are resampled together."""
    groups = [np.flatnonzero(query == each) for each in np.unique(query)]

    def spearman(chosen: np.ndarray) -> float:
        rows = np.concatenate([groups[at] for at in chosen])
        with np.errstate(invalid="ignore"):  # A rare habit may be in none of a draw's replies.
            return np.corrcoef(stats.rankdata(scores[rows]), stats.rankdata(people[rows]))[0, 1]

    every = np.arange(len(groups))
    draws = np.random.default_rng(0).choice(every, (_RESAMPLES, len(every)))
    return (spearman(every), *np.nanpercentile(list(map(spearman, draws)), [2.5, 97.5]))


def _measured(
    items: list[ratings.Rated], later: list[list[str]], measurer: Measurer
) -> pd.DataFrame:
    """Each reply's metrics, as if it were a system's only one."""
    queries, responses, people = zip(*items, strict=True)
    scores = Scores(measurer.tables(queries, later, [responses])[0])
    return pd.DataFrame(map(scores.metrics, np.eye(len(items), dtype=bool))).assign(
        people=people,
        query=list(map("\n".join, queries)),
        # A rated reply that is the reference would flatter every metric that uses one.
        comparable=[
            len(turns) > 1 and normalised(turns[0]) != normalised(response)
            for turns, response in zip(later, responses, strict=True)
        ],
    )


def _table(sets: dict[str, pd.DataFrame], metrics: tuple[str, ...]) -> str:
    def cell(found: pd.DataFrame, metric: str) -> str:
        columns = (found[name].to_numpy() for name in (metric, "people", "query"))
        return "{:.2f} ({:.2f}, {:.2f})".format(*correlation(*columns))

    rows = [["replies", *(str(len(found)) for found in sets.values())]]
    rows += [[f"`{name}`", *(cell(found, name) for found in sets.values())] for name in metrics]
    return tabulate(rows, ["", *sets], "github", disable_numparse=True)


def main() -> None:
    tuned = {
        "GRADE, DailyDialog": ratings.grade("dailydialog_EVAL"),
        "Gupta": ratings.gupta(),
        "Pang": ratings.pang(),
    }
    held_out = {
        "GRADE, ConvAI2": ratings.grade("convai2"),
        "GRADE, EmpatheticDialogues": ratings.grade("empatheticdialogues"),
    }
    dialogues, measurer = list(read_dailydialog()), Measurer()
    sets = {
        name: _measured(items, list(ratings.continuations(items, dialogues)), measurer)
        for name, items in (tuned | held_out).items()
    }
    print(f"Spearman correlation with people's mean rating (95% interval), on {measurer.hardware}.")
    print(f"The formula of `coherence` was chosen on: {'; '.join(tuned)}.")
    print(f"\nAll replies:\n\n{_table(sets, _WITHOUT_REFERENCE)}")
    comparable = {name: sets[name][sets[name]["comparable"]] for name in tuned}
    print("\nReplies whose reference and future are known, and which are not the reference:\n")
    print(_table(comparable, _WITH_REFERENCE))


if __name__ == "__main__":
    with plain_errors():
        main()
