"""What a finished run measured, gathered from the stages' outputs."""

import random
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import read_json, value_digest, write_json
from posterior_gan.evaluation.names import CONTROL
from posterior_gan.evaluation.scores import Scores
from posterior_gan.params import Params
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report.significance import compare
from posterior_gan.text.triples import Triple, read_triples


@dataclass(frozen=True)
class Results:
    params: Params
    triples: list[Triple]
    responses: dict[str, list[str]]  # By system.
    summary: dict[str, dict[str, float]]
    differences: dict[str, Any]
    sweeps: dict[str, list[dict[str, float]]]
    run: dict[str, Any]

    @classmethod
    def gather(cls, params: Params) -> Self:
        triples = list(read_triples(paths.triples(params.evaluate.split)))
        lexicon = read_json(paths.LEXICON)
        files = {name: paths.scores(name) for name in params.run}
        files |= {row: paths.REFERENCES / f"{row}.parquet" for row in REFERENCE_ROWS}
        scores = {
            row: Scores(pd.read_parquet(file), lexicon["frequent_words"])
            for row, file in files.items()
        }
        differences = {}
        if CONTROL in params.run:
            rivals = {name: scores[name] for name in params.run if name != CONTROL}
            dialogue = np.array([triple.dialogue for triple in triples])
            differences = compare(rivals, scores[CONTROL], dialogue)
        signature = {
            "corpus": params.corpus,
            "preset": params.preset,
            "split": params.evaluate.split,
            "size": len(triples),
            "triples": value_digest(triples)[:8],
            "decoding": params.generate.describe(),
            "vectors": lexicon["vectors"],
            "judge": params.chosen.embeddings.judge,
        }
        run = {
            "signature": signature,
            "seed": params.seed,
            "hardware": read_json(paths.PRETRAINED / "generator" / "model.json")["hardware"],
            "triples": read_json(paths.TRIPLE_COUNTS),
        }
        return cls(
            params,
            triples,
            {name: list(scores[name].table["response"]) for name in params.run},
            {row: each.metrics() for row, each in scores.items()},
            differences,
            {name: read_json(paths.SCORES / name / "sweep.json") for name in params.run},
            run,
        )

    def save(self) -> None:
        """Numbers only: these files go into git."""
        write_json(paths.SUMMARY, _rounded(self.summary))
        write_json(paths.SIGNIFICANCE, _rounded(self.differences))
        write_json(paths.TEMPERATURES, _rounded(self.sweeps))
        write_json(paths.RUN, self.run)

    def pick(self, count: int) -> list[int]:
        """Triples to show, chosen by the split's seed and not by taste."""
        rows = list(range(len(self.triples)))
        random.Random(self.params.split_seed).shuffle(rows)
        return rows[:count]


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
