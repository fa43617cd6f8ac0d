"""Fetch the corpus, or find the user's files, and record their checksums."""

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.corpus.sources import gather
from stages import Job, run


def main(job: Job) -> None:
    write_json(paths.DOWNLOAD, gather(job.params))


if __name__ == "__main__":
    run("download", main)
