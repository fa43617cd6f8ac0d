"""Score a few responses with the two pretrained discriminators, for the report's scatter."""

import random

import pandas as pd

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.evaluation.future_scores import Discriminators
from posterior_gan.networks.hardware import tune_process
from posterior_gan.params import Params
from posterior_gan.text.triples import read_triples
from stages import Inputs, Job, Stage, code

_SIZE = 200  # A pretrained model takes a twentieth of a second for each.


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("run", "split_seed", "evaluate.split"),
        *(paths.triples(params.evaluate.split), paths.RESPONSES, paths.PRETRAINED),
        *code("text", "networks", "training", "adversarial", "evaluation"),
    )


def main(job: Job) -> None:
    params = job.params
    system = "posterior_gan" if "posterior_gan" in params.run else params.run[-1]
    said = pd.read_parquet(paths.RESPONSES / system / "responses.parquet")["response"]
    triples = list(read_triples(paths.triples(params.evaluate.split)))
    rows = random.Random(params.split_seed).sample(range(len(said)), min(_SIZE, len(said)))
    tune_process()
    points = Discriminators.load(paths.PRETRAINED).raw(
        [said[row] for row in rows], [triples[row].future_text for row in rows]
    )
    write_json(paths.SCATTER, {"system": system, "rows": rows, "points": points.tolist()})


STAGE = Stage("scatter", main, inputs)

if __name__ == "__main__":
    STAGE.run()
