"""Score the reference rows, and let the judge read the evaluated split once for all systems."""

from posterior_gan.common import paths
from posterior_gan.evaluation.references import reference_responses
from posterior_gan.evaluation.scorer import Scorer
from posterior_gan.evaluation.settings import scoring_keys
from posterior_gan.params import Params
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("split_seed", *scoring_keys(params)),
        *(paths.TRIPLES, paths.EMBEDDINGS),
        *code("text", "vectors", "networks", "training", "evaluation"),
    )


def main(job: Job) -> None:
    scorer = Scorer(job.params)
    paths.REFERENCES.mkdir(parents=True, exist_ok=True)
    scorer.save_judged()
    rows = reference_responses(scorer.triples, scorer.train_responses(), job.params.split_seed)
    for row, table in scorer.score(rows).items():
        table.to_parquet(paths.REFERENCES / f"{row}.parquet")


STAGE = Stage("references", main, inputs)

if __name__ == "__main__":
    STAGE.run()
