"""Time the judge on whole logs, as `score` runs it: {quick,thorough}."""

import sys
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks import timing
from benchmarks.timing import LOG
from posterior_gan.networks.hardware import tune_process
from posterior_gan.review import Reviewer, cache


def main(quick: bool) -> None:
    tune_process()
    reviewer = Reviewer(judge=True, quick=quick)

    def score() -> int:
        vars(reviewer).pop("_cache", None)  # Or it would remember the timing before.
        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(cache, "cache_folder", lambda: Path(folder)),
        ):
            return len(reviewer.score(LOG, "assistant"))

    timing.time_rounds(score, timing.logged_turns(), count=True)


if __name__ == "__main__":
    main(sys.argv[1] == "quick")
