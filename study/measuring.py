"""The pipeline's metrics on replies that no pipeline made."""

from collections.abc import Sequence

import pandas as pd

from posterior_gan.common.downloads import open_member
from posterior_gan.evaluation.coherence import Coherence
from posterior_gan.evaluation.judge import Judge
from posterior_gan.evaluation.scores import against_references, in_context
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.params import load_params
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.text.triples import Triple
from posterior_gan.vectors.files import read_vectors
from posterior_gan.vectors.sources import COMMON_WORDS, GLOVE


class Measurer:
    """With the judges and the vectors of `laptop`."""

    def __init__(self) -> None:
        params = load_params()
        settings, hardware = (
            params.presets["laptop"].embeddings,
            claim_hardware(params.device, "auto"),
        )
        self.hardware = hardware
        self._coherence = Coherence(params.coherence.model, hardware)
        self._judge = Judge(str(settings.judge), str(hardware.device))
        self._tokenise = ScoringTokeniser("en")
        with open_member(GLOVE[settings.width]) as file:
            self._vectors = read_vectors(file, "GloVe", (), COMMON_WORDS)

    def tables(
        self,
        queries: Sequence[list[str]],
        continuations: Sequence[list[str]],
        rows: Sequence[Sequence[str]],
    ) -> list[pd.DataFrame]:
        """A table for each row of responses. A continuation is the true reply, then its future."""
        triples = []
        for query, later in zip(queries, continuations, strict=True):
            true, *future = later or [""]
            asked, followed = (list(map(self._tokenise, turns)) for turns in (query, future))
            triples.append(Triple(0, asked, self._tokenise(true), followed, query, true, future))
        references = self._judge.embed([triple.response_text for triple in triples])
        futures = self._judge.embed([" ".join(triple.future_text) for triple in triples])

        tables = []
        for row, coherence in zip(rows, self._coherence.score_rows(queries, rows), strict=True):
            said, embedded = list(map(self._tokenise, row)), self._judge.embed(row)
            table = against_references(said, [each.response for each in triples], self._vectors)
            table = table.join(in_context(said, triples, self._vectors, self._tokenise.stop_words))
            table["judge_reference"] = (embedded * references).sum(1)
            table["judge_future"] = (embedded * futures).sum(1)
            tables.append(table.assign(coherence=coherence))
        return tables
