"""How much of the last three turns a reply says again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from posterior_gan.evaluation.metric import Columns, Item, Metric, Total, ngrams
from posterior_gan.evaluation.names import HABITS, Measure


class Copying(Metric):
    measures = (Measure("copying", -1, HABITS), Measure("query_overlap", 0, HABITS))
    needs = ("prompts",)

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        copied, overlap = [], []
        for item, said in zip(items, self.tokens(replies), strict=True):
            asked = {gram for turn in item.query_tokens for gram in ngrams(turn, 3)}
            copied.append(sum(gram in asked for gram in ngrams(said, 3)))
            content = {
                word
                for word in said.split()
                if word not in self.setup.stop_words and any(map(str.isalnum, word))
            }
            shared = content.intersection(" ".join(item.query_tokens).split())
            overlap.append(len(shared) / max(len(content), 1))
        return {"copied": copied, "query_overlap": overlap}

    @staticmethod
    def total(table: pd.DataFrame) -> Total | None:
        if "copied" not in table:
            return None
        copied, trigrams = table["copied"].to_numpy(), np.maximum(table["length"].to_numpy() - 2, 0)
        return lambda chosen: {"copying": (chosen @ copied) / max(chosen @ trigrams, 1)}
