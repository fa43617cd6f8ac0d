"""A reply's length, and whether it repeats itself."""

from collections.abc import Sequence

from posterior_gan.evaluation.metric import Columns, Item, Metric, ngrams
from posterior_gan.evaluation.names import HABITS, Measure
from posterior_gan.text.limits import repeat_length


class Habits(Metric):
    measures = (Measure("repetition", -1, HABITS), Measure("length", 0, HABITS, decimals=1))

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        said = self.tokens(replies)
        return {
            "repetition": [float(_repeats(each)) for each in said],
            "length": [len(each.split()) for each in said],
        }


def _repeats(reply: str) -> bool:
    runs = ngrams(reply, repeat_length(len(reply.split())))
    return len(set(runs)) < len(runs)
