"""Score each of one system's responses."""

import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.evaluation.scorer import Scorer
from posterior_gan.evaluation.settings import scoring_keys
from posterior_gan.params import Params
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *scoring_keys(params),
        *(paths.TRIPLES, paths.EMBEDDINGS, paths.REFERENCES, paths.RESPONSES / item),
        *code("text", "vectors", "networks", "training", "evaluation"),
    )


def main(job: Job) -> None:
    scorer = Scorer(job.params)
    source, folder = paths.RESPONSES / job.item, paths.SCORES / job.item
    write_json(folder / "sweep.json", scorer.sweep(pd.read_parquet(source / "sweep.parquet")))
    generated = pd.read_parquet(source / "responses.parquet")
    scores = scorer.score({job.item: list(generated["response"])})[job.item]
    scores.assign(**generated[["surprise", "surprise_tokens"]]).to_parquet(paths.scores(job.item))


STAGE = Stage("evaluate", main, inputs, lambda params: params.systems)

if __name__ == "__main__":
    STAGE.run()
