"""Decode one system's responses to the evaluated split. Its futures are never read."""

import numpy as np
import pandas as pd

from posterior_gan.common import paths
from posterior_gan.judge.best_of import best_replies, fitted_judge
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.generation import respond, respond_in_ids, total_nll
from posterior_gan.networks.hardware import claim_hardware
from posterior_gan.params import Params
from posterior_gan.text.triples import read_prompts
from posterior_gan.text.vocabulary import END
from stages import Inputs, Job, Stage, code

_SWEEP_SIZE = 1000


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("seed", "precision", "generate", "evaluate.split", f"{params.preset}.temperatures"),
        "coherence.model",
        *(*paths.split_files(params.evaluate.split), paths.MODELS / item),
        *code("text", "networks", "judge"),
    )


def main(job: Job) -> None:
    params, folder = job.params, paths.RESPONSES / job.item
    source, split = paths.MODELS / job.item, paths.triples(params.evaluate.split)
    hardware = claim_hardware(params.device, params.precision, params.chosen.model)
    model = TrainedModel.load(source, hardware)
    queries, references = model.codec.read(split, "prompt"), model.codec.read(split, "response")
    surprise = total_nll(model.network, queries, references)

    if hardware.bfloat16:  # Its rounding would let the rest of a batch change a response.
        model = TrainedModel.load(source, claim_hardware(params.device, "float32"))
    if (count := params.generate.best_of) > 1:
        judge, prompts = fitted_judge(params.coherence.model, hardware), read_prompts(split)
        ids = best_replies(model, judge, prompts, params.generate, count, params.seed)
    else:
        ids = respond_in_ids(model, queries, params.generate, params.seed)
    generated = {
        "response": list(map(model.codec.decode, ids)),
        "ended": [END in each for each in ids],
        "surprise": surprise,
        "surprise_tokens": references.lengths,
    }
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(generated).to_parquet(folder / "responses.parquet")

    rows = np.sort(np.random.default_rng(0).permutation(len(queries))[:_SWEEP_SIZE])
    sweep = []
    for temperature in (
        sorted({0.0, *params.chosen.temperatures}) if params.chosen.temperatures else ()
    ):
        said = respond(model, queries.subset(rows), params.generate.at(temperature), params.seed)
        sweep += [(temperature, *each) for each in zip(rows, said, strict=True)]
    columns = ["temperature", "row", "response"]
    pd.DataFrame(sweep, columns=columns).to_parquet(folder / "sweep.parquet")


STAGE = Stage("generate", main, inputs, lambda params: params.systems)

if __name__ == "__main__":
    STAGE.run()
