"""Everything that the pipeline scores a row of responses with."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import read_json
from posterior_gan.common.progress import bar
from posterior_gan.evaluation.judge import Judge
from posterior_gan.evaluation.scores import Scores, against_references, in_context
from posterior_gan.params import Params
from posterior_gan.text.readable import readable
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.text.triples import Triple, read_triples
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.vectors.table import Vectors

if TYPE_CHECKING:
    from posterior_gan.networks.hardware import Hardware


class Scorer:
    """Scores text. torch takes seconds to import, so only what needs it imports it."""

    def __init__(self, params: Params) -> None:
        self._params, self._lexicon = params, read_json(paths.LEXICON)
        self._tokenise = cache(ScoringTokeniser(params.language))
        split = read_triples(paths.triples(params.evaluate.split))
        self.triples = list(map(self._as_scored, split))
        self._vectors = Vectors.load(paths.VECTORS) if self._measures("greedy") else None
        self._judge = None
        if self._lexicon["judge"] and self._measures("judge_reference"):
            self._judge = Judge(self._lexicon["judge"]["name"], str(self._hardware.device))

    def save_judged(self) -> None:
        """Let the judge read the references and the futures, once for all rows."""
        if self._judge:
            references = [triple.response_text for triple in self.triples]
            futures = [" ".join(triple.future_text) for triple in self.triples]
            np.save(paths.JUDGED_TRIPLES, list(map(self._judge.embed, (references, futures))))

    def train_responses(self) -> list[str]:
        columns = ["response", "response_text", "response_cut"]
        train = pd.read_parquet(paths.triples("train"), columns=columns)
        whole = self._params.chosen.triples.whole_references
        return [
            text if whole or not cut else readable(tokens, self._params.language)
            for tokens, text, cut in train.itertuples(index=False)
        ]

    def score(self, rows: Mapping[str, Sequence[str]]) -> dict[str, pd.DataFrame]:
        """For each system's responses, a table with a row for each triple."""
        everything = np.arange(len(self.triples))
        named = bar(rows.items(), desc="score", unit="row")
        tables = {name: self._score(responses, everything) for name, responses in named}
        if self._params.chosen.adversarial_success:
            from posterior_gan.evaluation.adversary import adversarial_scores

            vocabulary = Vocabulary.load(paths.VOCABULARY)
            for name, table in tables.items():
                found = adversarial_scores(self.triples, list(table["response"]), vocabulary)
                tables[name] = table.assign(**found)
        if self._lexicon["coherence"] and self._measures("coherence"):
            for table, scores in zip(tables.values(), self._coherence(rows), strict=True):
                table["coherence"] = scores
        return tables

    def sweep(self, sampled: pd.DataFrame) -> list[dict[str, Any]]:
        """The metrics at each temperature, from columns `temperature`, `row` and `response`."""
        points = []
        for temperature, group in sampled.groupby("temperature"):
            table = self._score(list(group["response"]), group["row"].to_numpy())
            points.append({"temperature": temperature, **Scores(table).metrics()})
        return points

    def _score(self, responses: Sequence[str], rows: np.ndarray) -> pd.DataFrame:
        triples = [self.triples[row] for row in rows]
        said = list(map(self._tokenise, responses))
        references = [triple.response for triple in triples]
        stop_words = frozenset(self._lexicon["stop_words"])
        table = against_references(said, references, self._vectors).join(
            in_context(said, triples, self._vectors, stop_words)
        )
        if self._judge:
            judged = np.load(paths.JUDGED_TRIPLES)[:, rows]
            reference, future = (self._judge.embed(responses) * judged).sum(2)
            table = table.assign(judge_reference=reference, judge_future=future)
        return table.assign(response_text=list(responses))

    def _coherence(self, rows: Mapping[str, Sequence[str]]) -> np.ndarray:
        """-> [rows, triples], with NaN outside a sample that only the split's size decides."""
        from posterior_gan.evaluation.coherence import Coherence

        shuffled = np.random.default_rng(0).permutation(len(self.triples))
        sample = np.sort(shuffled[: self._params.coherence.items])
        scores = np.full((len(rows), len(self.triples)), np.nan)
        scores[:, sample] = Coherence(self._params.coherence.model, self._hardware).score_rows(
            [self.triples[item].query_text for item in sample],
            [[responses[item] for item in sample] for responses in rows.values()],
        )
        return scores

    def _as_scored(self, triple: Triple) -> Triple:
        """The triple with whole turns as its tokens, or else with the cut ones as its text."""
        if self._params.chosen.triples.whole_references:
            return triple._replace(
                query=list(map(self._tokenise, triple.query_text)),
                response=self._tokenise(triple.response_text),
                future=list(map(self._tokenise, triple.future_text)),
            )

        def cut(text: str, tokens: str) -> str:
            whole = self._tokenise(text) == tokens
            return text if whole else readable(tokens, self._params.language)

        return triple._replace(
            response_text=cut(triple.response_text, triple.response),
            future_text=list(map(cut, triple.future_text, triple.future)),
        )

    def _measures(self, metric: str) -> bool:
        return metric not in self._lexicon["withheld"]

    @cached_property
    def _hardware(self) -> "Hardware":
        from posterior_gan.networks.hardware import claim_hardware

        return claim_hardware(self._params.device, "auto")
