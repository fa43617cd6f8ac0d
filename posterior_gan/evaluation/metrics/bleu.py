"""sacreBLEU's corpus BLEU, on our tokens."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sacrebleu.metrics import BLEU

from posterior_gan.evaluation.metric import Columns, Item, Metric, Total
from posterior_gan.evaluation.names import REFERENCE, Measure

_ORDERS = (1, 2, 4)
_COUNTS = ["reference_length", *(f"matched_{order}" for order in range(1, 5))]


class Bleu(Metric):
    measures = tuple(Measure(f"bleu_{order}", 1, REFERENCE) for order in _ORDERS)
    needs = ("references",)

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        bleu = BLEU(tokenize="none", effective_order=True, force=True)
        found = (
            bleu.sentence_score(said, list(filter(None, item.reference_tokens)) or [""])
            for item, said in zip(items, self.tokens(replies), strict=True)
        )
        counts = np.array([(each.ref_len, *each.counts) for each in found])
        return dict(zip(_COUNTS, counts.T, strict=True))

    @staticmethod
    def total(table: pd.DataFrame) -> Total | None:
        if _COUNTS[0] not in table:
            return None
        possible = np.maximum(table[["length"]].to_numpy() - np.arange(4), 0)
        counts = np.hstack([table[_COUNTS], possible]).astype(float)

        def scores(chosen: np.ndarray) -> dict[str, float]:
            wanted, *sums = map(int, chosen @ counts)
            matched, said = sums[:4], sums[4:]
            found = (
                BLEU.compute_bleu(matched[:n], said[:n], said[0], wanted, "exp", max_ngram_order=n)
                for n in _ORDERS
            )
            return {f"bleu_{n}": min(b.score / 100, 1) for n, b in zip(_ORDERS, found, strict=True)}

        return scores
