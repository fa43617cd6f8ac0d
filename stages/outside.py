"""Score the outside systems' answers. Their files are only ever read."""

from posterior_gan.common import paths
from posterior_gan.common.files import write_json, write_text
from posterior_gan.common.local import borrow_from_workspace
from posterior_gan.evaluation.outside import outside_files
from posterior_gan.params import Params
from stages import SCORING, Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    files = (paths.TRIPLES, paths.REFERENCES, paths.OUTSIDE)
    return (*params.scoring_keys, *files, *code("corpus", *SCORING))


def main(job: Job) -> None:
    borrow_from_workspace(paths.OUTSIDE)
    files = outside_files(paths.OUTSIDE, job.params.systems)
    for earlier in paths.OUTSIDE_SCORES.glob("*.parquet"):
        earlier.unlink()
    write_json(paths.OUTSIDE_ROWS, list(files))
    # A queued experiment's copy has none of the user's files, so DVC would take the stage for done.
    # It lacks this file too, which neither git nor DVC's cache keeps, and so the stage runs there.
    write_text(paths.OUTSIDE_DONE, "The outside stage has run in this folder.\n")
    if not files:
        return

    # Imported here because they take seconds, and most runs have no outside system.
    from posterior_gan.evaluation.pipeline import load_setup
    from posterior_gan.evaluation.prompts import prompt_ids, read_replies
    from posterior_gan.evaluation.scores import Scorer

    setup = load_setup(job.params)
    ids = prompt_ids(job.params.evaluate.split, [item.prompt for item in setup.items])
    rows = {name: read_replies(path).in_order(ids) for name, path in files.items()}
    for name, table in Scorer(setup).score(rows).items():
        table.to_parquet(paths.OUTSIDE_SCORES / f"{name}.parquet")


STAGE = Stage("outside", main, inputs)

if __name__ == "__main__":
    STAGE.run()
