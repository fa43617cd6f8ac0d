"""Get the metrics' word vectors and judges, and score the reference rows."""

from posterior_gan.common import paths
from posterior_gan.common.local import files_under
from posterior_gan.common.progress import say
from posterior_gan.evaluation import pipeline
from posterior_gan.evaluation.scores import Scorer
from posterior_gan.params import Params
from stages import SCORING, Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *(key.removesuffix(".judge") for key in ("split_seed", *params.scoring_keys)),
        *(paths.TRIPLES, paths.EMBEDDINGS, *files_under(paths.OWN_VECTORS)),
        *code(*SCORING),
    )


def main(job: Job) -> None:
    params = job.params
    pipeline.prepare(params)
    scorer = Scorer(pipeline.load_setup(params))
    for metric, reason in scorer.withheld.items():
        say(f"Withheld: {metric}. {reason}")
    pipeline.Measured.of(params, scorer).save()
    train = pipeline.train_responses(params)
    rows = pipeline.reference_rows(scorer.setup.items, train, params.split_seed)
    for row, table in scorer.score(rows).items():
        table.to_parquet(paths.REFERENCES / f"{row}.parquet")


STAGE = Stage("references", main, inputs)

if __name__ == "__main__":
    STAGE.run()
