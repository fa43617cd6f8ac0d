"""What a finished run measured, gathered from the stages' outputs."""

import random
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest, read_json, value_digest, write_json
from posterior_gan.evaluation.names import CONTROL
from posterior_gan.evaluation.scores import Scores
from posterior_gan.params import Params, hint
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report import settings
from posterior_gan.report.rows import score_file, system_files
from posterior_gan.report.runs import Run
from posterior_gan.report.significance import Difference, Resampled, compare
from posterior_gan.report.verdict import headline_metrics, ranked
from posterior_gan.text.triples import Triple, read_triples

HEADLINE_FILE = paths.METRICS / "headline.json"
_GENERATOR = paths.PRETRAINED / "generator"


@dataclass(frozen=True)
class Results:
    params: Params
    triples: list[Triple]
    responses: dict[str, list[str]]  # By system, as written.
    sweeps: dict[str, list[dict[str, float]]]
    run: Run

    @classmethod
    def gather(cls, params: Params) -> Self:
        triples = list(read_triples(paths.triples(params.evaluate.split)))
        lexicon = read_json(paths.LEXICON)
        systems = system_files(params)
        files = systems | {row: score_file(row) for row in REFERENCE_ROWS}
        baseline = _baseline(params, files)
        scores = {
            row: Scores(pd.read_parquet(file), lexicon["frequent_words"])
            for row, file in files.items()
        }
        summary = {row: each.metrics() for row, each in scores.items()}
        dialogue = np.array([triple.dialogue for triple in triples])
        resampled = cache(lambda row: Resampled.of(scores[row], dialogue))

        def gaps(row: str, other: str) -> dict[str, Difference]:
            return compare([summary[row]], [summary[other]], (resampled(row), resampled(other)))

        metric = headline_metrics(summary)[0]
        best, *rest = ranked(summary, metric)
        run = Run(
            ".",
            _rounded(summary),
            _rounded({row: gaps(row, baseline) for row in systems if baseline and row != baseline}),
            _signature(params, triples, list(scores["human"].table["reference"]), lexicon),
            params.seed,
            read_json(_GENERATOR / "model.json")["hardware"],
            read_json(paths.TRIPLE_COUNTS),
            baseline,
            _rounded(gaps(best, rest[0]).get(metric)) if rest else None,
            lexicon["withheld"],
            _vocabulary(params),
            settings.of_project(params),
        )
        responses = {name: list(scores[name].table["response_text"]) for name in systems}
        sweeps = {name: read_json(paths.SCORES / name / "sweep.json") for name in params.run}
        return cls(params, triples, responses, sweeps, run)

    def save(self) -> None:
        """No text of the corpus: these files go into git."""
        record = asdict(self.run)
        del record["name"]
        write_json(paths.SUMMARY, record.pop("summary"))
        write_json(paths.SIGNIFICANCE, record.pop("significance"))
        write_json(paths.RUN, record)
        write_json(paths.TEMPERATURES, _rounded(self.sweeps))
        write_json(HEADLINE_FILE, self._headline())

    def pick(self, count: int) -> list[int]:
        """Triples to show, chosen by the split's seed and not by taste."""
        rows = list(range(len(self.triples)))
        random.Random(self.params.split_seed).shuffle(rows)
        return rows[:count]

    def _headline(self) -> dict[str, dict[str, float]]:
        """Two numbers a trained system, since `dvc exp show` makes a column of each."""
        summary = self.run.summary
        shown = list(dict.fromkeys((headline_metrics(summary)[0], "dist_2", "repetition")))[:2]
        return {row: {metric: summary[row][metric] for metric in shown} for row in self.params.run}


def _baseline(params: Params, rows: Collection[str]) -> str | None:
    name = params.evaluate.baseline
    if name in rows:
        return name
    if name == CONTROL:
        return None
    remedy = " Add it to `run`." if name in params.systems else hint(name, rows)
    raise UserError(
        f"params.yaml: evaluate.baseline: no row is called {name!r}.{remedy} "
        f"The rows are {', '.join(rows)}."
    )


def _signature(
    params: Params, triples: list[Triple], references: list[str], lexicon: dict[str, Any]
) -> dict[str, Any]:
    """`references` are the tokens that were scored against, which `paper` cuts."""
    texts = [(each.query_text, each.response_text, each.future_text) for each in triples]
    judge, coherence = (
        model and "@".join(filter(None, (model["name"], (model["revision"] or "")[:7])))
        for model in (lexicon["judge"], lexicon["coherence"])
    )
    return {
        "corpus": params.corpus,
        "preset": params.preset,
        "split": params.evaluate.split,
        "size": len(triples),
        "triples": value_digest([texts, references])[:8],
        "decoding": params.generate.describe(),
        "vectors": lexicon["vectors"],
        "judge": judge,
        "coherence": coherence and f"{coherence} on {min(params.coherence.items, len(triples))}",
    }


def _vocabulary(params: Params) -> str:
    """Perplexity is per token of the model's own, and over a reference up to the model's limit."""
    files = sorted([*_GENERATOR.glob("vocab*"), *_GENERATOR.glob("tokenizer.*")])
    return value_digest([*map(file_digest, files), params.chosen.triples.max_response])


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
