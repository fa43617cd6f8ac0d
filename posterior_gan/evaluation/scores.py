"""Score responses one by one, then sum up any subset of them into the metrics."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sacrebleu.metrics import BLEU
from sklearn.feature_extraction.text import CountVectorizer

from posterior_gan.evaluation import lexical, similarity
from posterior_gan.evaluation.names import METRICS
from posterior_gan.text.triples import Triple
from posterior_gan.vectors.table import Vectors

_MATCHES = [f"matched_{order}" for order in range(1, lexical.BLEU_ORDER + 1)]


def against_references(
    responses: Sequence[str], references: Sequence[str], vectors: Vectors | None
) -> pd.DataFrame:
    """A row for each response. A column with a metric's name is averaged into that metric."""
    rows = []
    for response, reference in zip(responses, references, strict=True):
        row = {
            "response": response,
            "reference": reference,
            "length": len(response.split()),
            "reference_length": len(reference.split()),
            "repetition": float(lexical.repeats_bigram(response)),
            **dict(zip(_MATCHES, lexical.matched_ngrams(response, reference), strict=True)),
        }
        if vectors:
            pair = vectors.known(response.split()), vectors.known(reference.split())
            row["greedy"] = similarity.greedy(*pair)
            row["average"] = similarity.average(*pair)
            row["extrema"] = similarity.extrema(*pair)
        rows.append(row)
    return pd.DataFrame(rows)


def in_context(
    responses: Sequence[str],
    triples: Sequence[Triple],
    vectors: Vectors,
    stop_words: Container[str],
) -> pd.DataFrame:
    """The columns that need the query or the future."""
    rows = []
    for response, triple in zip(responses, triples, strict=True):
        said = vectors.known(response.split())
        sides = (vectors.known(" ".join(turns).split()) for turns in (triple.query, triple.future))
        rows.append(
            {
                "context_greedy": sum(similarity.greedy(said, side) for side in sides) / 2,
                "query_overlap": lexical.query_overlap(response, triple.query, stop_words),
                "copied": lexical.copied_trigrams(response, triple.query),
            }
        )
    return pd.DataFrame(rows)


class Scores:
    """One system's scored responses."""

    def __init__(self, table: pd.DataFrame, frequent_words: Sequence[str] = ()) -> None:
        self.table = table
        self._numbers = table.select_dtypes("number").astype(float)
        self._ngrams = [_Ngrams.of(table["response"], size) for size in (1, 2, 3)]
        self._word_counts = []
        if frequent_words:
            counter = CountVectorizer(analyzer=str.split, vocabulary=frequent_words)
            self._word_counts = [counter.transform(table[c]).T for c in ("response", "reference")]

    def metrics(self, chosen: np.ndarray | None = None) -> dict[str, float]:
        """Every metric that the columns allow, over the responses where `chosen` holds."""
        chosen = np.ones(len(self.table), bool) if chosen is None else chosen
        sums = dict(zip(self._numbers, chosen @ self._numbers.to_numpy(), strict=True))
        found = {name: total / chosen.sum() for name, total in sums.items()}
        for size, ngrams in enumerate(self._ngrams, 1):
            found[f"dist_{size}"] = ngrams.distinct_share(chosen)

        lengths = self._numbers["length"].to_numpy()[chosen]
        totals = [int(np.maximum(lengths - size, 0).sum()) for size in range(lexical.BLEU_ORDER)]
        matches = [int(sums[column]) for column in _MATCHES]
        for order in (1, 2, 4):
            bleu = BLEU.compute_bleu(
                matches[:order],
                totals[:order],
                int(sums["length"]),
                int(sums["reference_length"]),
                smooth_method="exp",
                max_ngram_order=order,
            )
            found[f"bleu_{order}"] = min(bleu.score / 100, 1.0)

        if "copied" in sums:
            found["copying"] = sums["copied"] / max(totals[2], 1)
        if "surprise" in sums:  # Each reference also predicts its END.
            words = sums["reference_length"] + chosen.sum()
            found["perplexity"] = math.exp(sums["surprise"] / words)
        if self._word_counts:
            counts = (each @ chosen.astype(float) for each in self._word_counts)
            found["frequency_similarity"] = similarity.cosine(*counts)
        return {name: float(found[name]) for name in METRICS if name in found}


@dataclass(frozen=True)
class _Ngrams:
    """Each occurrence of an n-gram: which one it is, and in which response."""

    ids: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, responses: Sequence[str], size: int) -> "_Ngrams":
        known: dict[tuple[str, ...], int] = {}
        pairs = [
            (known.setdefault(gram, len(known)), row)
            for row, response in enumerate(responses)
            for gram in lexical.ngrams(response, size)
        ]
        return cls(*np.array(pairs, int).reshape(-1, 2).T)

    def distinct_share(self, chosen: np.ndarray) -> float:
        ids = self.ids[chosen[self.rows]]
        return np.count_nonzero(np.bincount(ids)) / max(len(ids), 1)
