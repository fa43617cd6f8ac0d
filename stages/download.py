"""Fetch the corpus, or find the user's files, and record their checksums."""

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.common.local import files_under
from posterior_gan.corpus.sources import gather
from posterior_gan.params import Params
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("corpus", "opensubtitles.release"),
        *files_under(paths.DATA / params.corpus),
        *code("text", "corpus"),
    )


def main(job: Job) -> None:
    write_json(paths.DOWNLOAD, gather(job.params))


STAGE = Stage("download", main, inputs)

if __name__ == "__main__":
    STAGE.run()
