"""Everything that the pipeline scores a row of responses with."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import read_json
from posterior_gan.evaluation.judge import Judge
from posterior_gan.evaluation.scores import Scores, against_references, in_context
from posterior_gan.params import Params
from posterior_gan.text.encoded import EncodedTriples, Sequences
from posterior_gan.text.triples import read_triples
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.vectors.table import Vectors


def scoring_keys(params: Params) -> tuple[str, ...]:
    """The keys of params.yaml that a score depends on."""
    of_preset = ("adversarial_success", "triples.whole_references")
    return ("language", "evaluate.split", "coherence", *(f"{params.preset}.{k}" for k in of_preset))


class Scorer:
    def __init__(self, params: Params) -> None:
        self._params = params
        self._split = paths.triples(params.evaluate.split)
        self.triples = list(read_triples(self._split))
        self._vectors = Vectors.load(paths.VECTORS)
        self._stop_words = frozenset(read_json(paths.LEXICON)["stop_words"])
        self.judge = Judge(paths.JUDGE, params.language) if params.chosen.embeddings.judge else None

    @cached_property
    def _judged(self) -> np.ndarray:
        return np.load(paths.JUDGED_TRIPLES)

    def score(self, responses: Sequence[str]) -> pd.DataFrame:
        """A row for the response to each triple."""
        table = self._score(responses, np.arange(len(self.triples)))
        if self._params.chosen.adversarial_success:
            # Imported here because torch takes seconds, and `quick` trains no classifier.
            from posterior_gan.evaluation.adversary import adversarial_scores

            vocabulary = Vocabulary.load(paths.VOCABULARY)
            said = Sequences.of(vocabulary.encode([response]) for response in responses)
            triples = EncodedTriples.read(self._split, vocabulary)
            table = table.assign(**adversarial_scores(triples, said, len(vocabulary)))
        return table

    def sweep(self, sampled: pd.DataFrame) -> list[dict[str, Any]]:
        """The metrics at each temperature, from columns `temperature`, `row` and `response`."""
        points = []
        for temperature, group in sampled.groupby("temperature"):
            table = self._score(list(group["response"]), group["row"].to_numpy())
            points.append({"temperature": temperature, **Scores(table).metrics()})
        return points

    def _score(self, responses: Sequence[str], rows: np.ndarray) -> pd.DataFrame:
        triples = [self.triples[row] for row in rows]
        references = [triple.response for triple in triples]
        table = against_references(responses, references, self._vectors).join(
            in_context(responses, triples, self._vectors, self._stop_words)
        )
        if self.judge:
            table = table.assign(**self.judge.score(responses, self._judged[:, rows]))
        return table
