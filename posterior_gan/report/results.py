"""What a finished run measured, gathered from the stages' outputs."""

import hashlib
import random
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest, read_json, value_digest, write_json
from posterior_gan.evaluation.metrics.judge import CUT
from posterior_gan.evaluation.names import CONTROL, Measure
from posterior_gan.evaluation.pipeline import Measured
from posterior_gan.evaluation.scores import Scores, measures
from posterior_gan.params import Params, hint
from posterior_gan.params.schema import REFERENCE_ROWS
from posterior_gan.report import settings
from posterior_gan.report.rows import score_file, system_files
from posterior_gan.report.runs import Run
from posterior_gan.report.significance import Difference, Resampled, compare
from posterior_gan.report.tables import Summary
from posterior_gan.report.verdict import deciding, ranked, shared
from posterior_gan.text.triples import Triple, read_triples

HEADLINE_FILE = paths.METRICS / "headline.json"
_GENERATOR = paths.PRETRAINED / "generator"


@dataclass(frozen=True)
class Results:
    params: Params
    triples: list[Triple]
    tables: dict[str, pd.DataFrame]  # Each system's scored replies, and the true ones.
    sweeps: dict[str, list[dict[str, float]]]
    run: Run

    @classmethod
    def gather(cls, params: Params) -> Self:
        triples = list(read_triples(paths.triples(params.evaluate.split)))
        systems = system_files(params)
        files = systems | {row: score_file(row) for row in REFERENCE_ROWS}
        baseline = _baseline(params, files)
        tables = {row: pd.read_parquet(file) for row, file in files.items()}
        scores = {row: Scores(table) for row, table in tables.items()}
        summary = {row: each.metrics() for row, each in scores.items()}
        dialogue = np.array([triple.dialogue for triple in triples])
        resampled = cache(lambda row: Resampled.of(scores[row], dialogue))

        def gaps(row: str, other: str) -> dict[str, Difference]:
            return compare([summary[row]], [summary[other]], (resampled(row), resampled(other)))

        metric = _deciding(params, summary)
        best, *rest = ranked(summary, metric)
        measured = Measured.load()
        tried = {"preset": params.preset, "decoding": params.generate.describe()}
        run = Run(
            ".",
            _rounded(summary),
            _rounded({row: gaps(row, baseline) for row in systems if baseline and row != baseline}),
            signature={"corpus": params.corpus} | tried | measured.signature,
            seed=params.seed,
            hardware=read_json(_GENERATOR / "model.json")["hardware"],
            triples=read_json(paths.TRIPLE_COUNTS),
            baseline=baseline,
            lead=_rounded(gaps(best, rest[0]).get(metric.name)) if rest else None,
            withheld=measured.withheld,
            vocabulary=_vocabulary(),
            settings=settings.of_project(params) | _training_digests(params),
            measures=measures(),
            dialogues=len(set(dialogue)),
            training=_rounded(read_json(_GENERATOR / "training.json")),
            unended={name: int((~tables[name]["ended"]).sum()) for name in params.run},
            cut_by_judge={row: int(each[CUT].sum()) for row, each in tables.items() if CUT in each},
        )
        sweeps = {name: read_json(paths.SCORES / name / "sweep.json") for name in params.run}
        return cls(
            params, triples, {name: tables[name] for name in (*systems, "human")}, sweeps, run
        )

    @cached_property
    def responses(self) -> dict[str, list[str]]:
        """By system, as written."""
        return {row: list(t["response_text"]) for row, t in self.tables.items() if row != "human"}

    def save(self) -> None:
        """No text of the corpus: these files go into git."""
        run, record = self.run, asdict(self.run)
        del record["name"]
        record["measures"] = {
            name: {"better": each.better, "group": each.group, "decimals": each.decimals}
            for name, each in run.measures.items()
            if any(name in row for row in run.summary.values())
        }
        write_json(paths.SUMMARY, record.pop("summary"))
        write_json(paths.SIGNIFICANCE, record.pop("significance"))
        write_json(paths.RUN, record)
        write_json(paths.TEMPERATURES, _rounded(self.sweeps))
        rows = {name: run.summary[name] for name in self.params.run}
        headline = {
            name: {m: row[m] for m in run.headline if m in row} for name, row in rows.items()
        }
        write_json(HEADLINE_FILE, headline)

    def pick(self, count: int) -> list[int]:
        """Triples to show, chosen by the split's seed and not by taste."""
        rows = list(range(len(self.triples)))
        random.Random(self.params.split_seed).shuffle(rows)
        return rows[:count]


def _deciding(params: Params, summary: Summary) -> Measure:
    headline, trained_on = params.headline, params.evaluate.trained_on
    named = {"headline": headline} | {f"trained_on.{row}": own for row, own in trained_on.items()}
    for key, names in named.items():
        for name in set(names) - set(measures()):
            raise UserError(
                f"params.yaml: evaluate.{key}: no metric is called {name!r}."
                f"{hint(name, measures())}"
            )
    if not shared(summary, headline):
        raise UserError(
            "params.yaml: evaluate.headline: none of these was measured for every system. "
            f"Add one of {', '.join(shared(summary, list(measures())))}."
        )
    return measures()[deciding(summary, headline, trained_on)]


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


def _training_digests(params: Params) -> settings.Settings:
    """Digests of what params.yaml only names."""
    train, messages = paths.split_files("train")
    text = hashlib.sha256()
    for table in (pd.read_parquet(train, columns=["dialogue", "turn"]), pd.read_parquet(messages)):
        text.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return {
        "corpus_files": read_json(paths.TRIPLE_ORIGIN)["corpus_files"],
        "training_text": text.hexdigest()[:16],
        "base_weights": read_json(paths.BASE_DIGEST),
    }


def _vocabulary() -> str:
    """Perplexity is per token of the model's own, and over a reference up to the model's limit."""
    files = sorted([*_GENERATOR.glob("vocab*"), *_GENERATOR.glob("tokenizer.*")])
    limit = read_json(_GENERATOR / "model.json")["max_response"]
    return value_digest([*map(file_digest, files), limit])


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
