"""Time `score --judge` as it was at a commit, when each turn was read with its own query."""

import io
import os
import subprocess
import sys
import tarfile
from importlib import import_module

from benchmarks import timing
from benchmarks.timing import LOG, WORK


def main(commit: str) -> None:
    log, turns, folder = LOG.absolute(), timing.logged_turns(), (WORK / commit).absolute()
    archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    reviewer = import_module("posterior_gan.review").Reviewer(judge=True)
    timing.time_rounds(lambda: len(reviewer.score(log, "assistant")), turns)


if __name__ == "__main__":
    main(sys.argv[1])
