"""The cosine between how often the replies and the references use train's commonest words."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from posterior_gan.evaluation.metric import Columns, Item, Metric, Total, occurrences
from posterior_gan.evaluation.metrics.word_vectors import cosine
from posterior_gan.evaluation.names import DIVERSITY, Measure

FREQUENT_WORDS = 2350
_COLUMNS = ("frequent_in_response", "frequent_in_reference")


class Frequency(Metric):
    measures = (Measure("frequency_similarity", 1, DIVERSITY),)
    needs = ("references", "train_words")

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        words = (
            w for w in self.setup.train_words if w.isalpha() and w not in self.setup.stop_words
        )
        frequent = set(islice(words, FREQUENT_WORDS))
        sides = self.tokens(replies), [item.reference_tokens[0] for item in items]
        return {
            column: [" ".join(word for word in turn.split() if word in frequent) for turn in turns]
            for column, turns in zip(_COLUMNS, sides, strict=True)
        }

    @staticmethod
    def total(table: pd.DataFrame) -> Total | None:
        if _COLUMNS[0] not in table:
            return None
        known: dict[tuple[str, ...], int] = {}
        sides = [occurrences(table[column], 1, known) for column in _COLUMNS]

        def similarity(chosen: np.ndarray) -> dict[str, float]:
            counts = (np.bincount(ids[chosen[rows]], minlength=len(known)) for ids, rows in sides)
            return {"frequency_similarity": cosine(*counts)}

        return similarity
