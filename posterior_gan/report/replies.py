"""A few replies for a terminal, and the stamp that says which run they are of."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from posterior_gan.common import paths
from posterior_gan.common.files import read_json, write_json, write_text
from posterior_gan.params.origin import is_private
from posterior_gan.report.runs import Run

if TYPE_CHECKING:
    from posterior_gan.report.results import Results

# `git checkout` changes metrics/, and leaves reports/ as it was.
_STAMP = paths.REPLIES.with_name("stamp.json")


def write_replies(results: "Results", count: int = 3) -> None:
    params, width = results.params, max(map(len, (*results.responses, "query")))
    blocks = []
    for row in results.pick(count):
        triple = results.triples[row]
        lines = [("query", triple.query_text[-1]), ("human", triple.response_text)]
        lines += [(name, responses[row]) for name, responses in results.responses.items()]
        blocks.append("".join(f"{k:>{width}}: {' '.join(text.split())}\n" for k, text in lines))
    write_text(paths.REPLIES, "\n".join(blocks))
    private = is_private(params) or len(results.responses) > len(params.run)
    write_json(_STAMP, {"run": results.run.digest, "private": private})


def read_replies(run: Run) -> str | None:
    """None if reports/ is of another run, or if it is private and this is CI, with public logs."""
    with suppress(FileNotFoundError, ValueError):
        stamp = read_json(_STAMP)
        if stamp["run"] == run.digest and not (stamp["private"] and os.environ.get("CI")):
            return paths.REPLIES.read_text(encoding="utf-8")
    return None
