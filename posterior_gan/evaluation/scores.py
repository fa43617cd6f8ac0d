"""Score responses one by one, then sum up any subset of them into the metrics."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sacrebleu.metrics import BLEU

from posterior_gan.evaluation import lexical, similarity
from posterior_gan.evaluation.names import METRICS
from posterior_gan.text.triples import Triple
from posterior_gan.vectors.table import Vectors

_MATCHES = [f"matched_{order}" for order in range(1, lexical.BLEU_ORDER + 1)]


def by_themselves(responses: Sequence[str]) -> pd.DataFrame:
    """A row for each tokenised response. A column with a metric's name is averaged into it."""
    return pd.DataFrame(
        {
            "response": list(responses),
            "length": [len(response.split()) for response in responses],
            "repetition": [float(lexical.repeats_bigram(response)) for response in responses],
        }
    )


def against_references(
    responses: Sequence[str],
    references: Sequence[str],
    vectors: Vectors | None,
    more_references: Sequence[Sequence[str]] = (),
) -> pd.DataFrame:
    """Those columns and the references'. Of several, vectors take the closest that is not empty."""
    rows = []
    for response, *given in zip(responses, references, *more_references, strict=True):
        wanted = list(filter(None, given)) or [""]
        counts = lexical.bleu_counts(response, wanted)
        row: dict[str, str | float] = {"reference": wanted[0]}
        row |= dict(zip(("reference_length", *_MATCHES), counts, strict=True))
        if vectors:
            said, *true = (vectors.known(turn.split()) for turn in (response, *wanted))
            for measure in (similarity.greedy, similarity.average, similarity.extrema):
                row[measure.__name__] = max(measure(said, each) for each in true)
        rows.append(row)
    return by_themselves(responses).join(pd.DataFrame(rows))


def against_queries(
    responses: Sequence[str], queries: Sequence[Sequence[str]], stop_words: Container[str]
) -> pd.DataFrame:
    """The columns that say how much of its query a response repeats."""
    pairs = list(zip(responses, queries, strict=True))
    return pd.DataFrame(
        {
            "query_overlap": [lexical.query_overlap(*pair, stop_words) for pair in pairs],
            "copied": [lexical.copied_trigrams(*pair) for pair in pairs],
        }
    )


def in_context(
    responses: Sequence[str],
    triples: Sequence[Triple],
    vectors: Vectors | None,
    stop_words: Container[str],
) -> pd.DataFrame:
    """The columns that need the query or the future."""
    table = against_queries(responses, [triple.query for triple in triples], stop_words)
    if vectors:
        means = []
        for response, triple in zip(responses, triples, strict=True):
            texts = (response, " ".join(triple.query), " ".join(triple.future))
            said, *sides = (vectors.known(text.split()) for text in texts)
            means.append(sum(similarity.greedy(said, side) for side in sides) / 2)
        table["context_greedy"] = means
    return table


class Scores:
    """One system's scored responses."""

    def __init__(self, table: pd.DataFrame, frequent_words: Sequence[str] = ()) -> None:
        self.table = table
        numbers = table.select_dtypes("number").astype(float)
        self._columns = list(numbers)
        self._values = numbers.fillna(0).to_numpy()
        self._measured = numbers.notna().to_numpy(float)
        self._lengths = numbers["length"].to_numpy()
        self._ngrams = [_Ngrams.of(table["response"], size) for size in (1, 2, 3)]
        self._word_counts = []
        if frequent_words:
            from sklearn.feature_extraction.text import CountVectorizer  # Slow to import.

            counter = CountVectorizer(analyzer=str.split, vocabulary=frequent_words)
            self._word_counts = [counter.transform(table[c]).T for c in ("response", "reference")]

    def metrics(self, chosen: np.ndarray | None = None) -> dict[str, float]:
        """Every metric that the columns allow, over the responses where `chosen` holds.

        A metric of a sample is the mean of those that have it, and is left out if none has.
        """
        chosen = np.ones(len(self.table), bool) if chosen is None else chosen
        sums = dict(zip(self._columns, chosen @ self._values, strict=True))
        counts = zip(self._columns, chosen @ self._measured, strict=True)
        found = {name: sums[name] / count for name, count in counts if count}
        for size, ngrams in enumerate(self._ngrams, 1):
            found[f"dist_{size}"] = ngrams.distinct_share(chosen)

        lengths = self._lengths[chosen]
        totals = [int(np.maximum(lengths - size, 0).sum()) for size in range(lexical.BLEU_ORDER)]
        for order in (1, 2, 4) if "reference_length" in sums else ():
            bleu = BLEU.compute_bleu(
                [int(sums[column]) for column in _MATCHES[:order]],
                totals[:order],
                int(sums["length"]),
                int(sums["reference_length"]),
                smooth_method="exp",
                max_ngram_order=order,
            )
            found[f"bleu_{order}"] = min(bleu.score / 100, 1.0)

        if "copied" in sums:
            found["copying"] = sums["copied"] / max(totals[2], 1)
        if "surprise" in found:
            found["perplexity"] = math.exp(sums["surprise"] / sums["surprise_tokens"])
        if self._word_counts:
            words = (each @ chosen.astype(float) for each in self._word_counts)
            found["frequency_similarity"] = similarity.cosine(*words)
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
