"""Score each of one system's responses."""

import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.evaluation.scorer import Scorer
from stages import Job, run


def main(job: Job) -> None:
    scorer = Scorer(job.params)
    source, folder = paths.RESPONSES / job.item, paths.SCORES / job.item
    write_json(folder / "sweep.json", scorer.sweep(pd.read_parquet(source / "sweep.parquet")))
    generated = pd.read_parquet(source / "responses.parquet")
    scores = scorer.score(list(generated["response"]))
    scores.assign(surprise=generated["surprise"]).to_parquet(paths.scores(job.item))


if __name__ == "__main__":
    run("evaluate", main)
