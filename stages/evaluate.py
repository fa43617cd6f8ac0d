"""Score each of one system's responses."""

import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.evaluation.pipeline import load_setup
from posterior_gan.evaluation.scores import Scorer, Scores
from posterior_gan.params import Params
from stages import SCORING, Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    files = (paths.TRIPLES, paths.REFERENCES, paths.RESPONSES / item)
    return (*params.scoring_keys, *files, *code(*SCORING))


def main(job: Job) -> None:
    name, scorer = job.item, Scorer(load_setup(job.params))
    source, points = paths.RESPONSES / name, []
    for temperature, said in pd.read_parquet(source / "sweep.parquet").groupby("temperature"):
        table = scorer.score({name: list(said["response"])}, only=list(said["row"]))[name]
        points.append({"temperature": temperature, **Scores(table).metrics()})
    write_json(paths.SCORES / name / "sweep.json", points)
    generated = pd.read_parquet(source / "responses.parquet")
    table = scorer.score({name: list(generated.pop("response"))})[name]
    table.join(generated).to_parquet(paths.scores(name))


STAGE = Stage("evaluate", main, inputs, lambda params: params.systems)

if __name__ == "__main__":
    STAGE.run()
