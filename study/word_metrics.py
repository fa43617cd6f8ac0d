"""How well the metrics that need a reference agree with people. `make agreement` prints it."""

import numpy as np
import pandas as pd
from tabulate import tabulate

from posterior_gan.common.errors import plain_errors
from posterior_gan.corpus.cutting import normalised
from posterior_gan.corpus.public import read_dailydialog
from posterior_gan.evaluation.scores import Scores
from posterior_gan.params.schema import TURNS
from posterior_gan.text.conversation import Conversation
from posterior_gan.text.readable import respaced
from study import ratings
from study.intervals import interval, resampled, spearman
from study.measuring import Measurer

_METRICS = (
    *("judge_reference", "judge_future", "bleu_1", "bleu_2", "bleu_4"),
    *("greedy", "average", "extrema", "context_greedy"),
)


def _column(
    items: list[ratings.Rated], corpus: list[Conversation], measurer: Measurer
) -> list[str]:
    """Each reply is scored as if it were a system's only one."""
    rows = [
        (list(map(respaced, item.prompt.turns[-TURNS:])), later, respaced(reply), label.rating, at)
        for at, (item, later) in enumerate(
            zip(items, ratings.continuations(items, corpus), strict=True)
        )
        for reply, label in zip(item.replies, item.labels, strict=True)
        # A rated reply that is the reference would flatter every metric that uses one.
        if len(later) > 1 and normalised(later[0]) != normalised(respaced(reply))
    ]
    queries, continuations, replies, people, prompts = zip(*rows, strict=True)
    scores = Scores(measurer.tables(queries, continuations, [replies])[0])
    found = pd.DataFrame(map(scores.metrics, np.eye(len(rows), dtype=bool)))
    given = (np.array(people), np.array(prompts))
    cells = (interval(resampled(spearman, found[name].to_numpy(), *given)) for name in _METRICS)
    return [str(len(rows)), *cells]


def main() -> None:
    corpus, measurer = list(read_dailydialog()), Measurer(judge=False)
    sets = {
        "GRADE DailyDialog": ratings.grade("dailydialog_EVAL"),
        "Gupta": ratings.gupta(),
        "Pang": ratings.pang(),
    }
    columns = {name: _column(items, corpus, measurer) for name, items in sets.items()}
    names = ["replies", *(f"`{name}`" for name in _METRICS)]
    print("\nSpearman correlation with people's ratings, where the true reply is known:\n")
    print(tabulate({"": names} | columns, "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    with plain_errors():
        main()
