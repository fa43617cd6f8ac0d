"""The rows of a run, and where each one's scored responses are."""

from pathlib import Path

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.params import Params
from posterior_gan.params.schema import REFERENCE_ROWS


def score_file(row: str, outside: bool = False) -> Path:
    if row in REFERENCE_ROWS:
        return paths.REFERENCES / f"{row}.parquet"
    return paths.OUTSIDE_SCORES / f"{row}.parquet" if outside else paths.scores(row)


def system_files(params: Params) -> dict[str, Path]:
    """The trained systems, and then the outside ones."""
    outside = sorted(paths.OUTSIDE_SCORES.glob("[!.]*.parquet"))
    if taken := [path.stem for path in outside if path.stem in params.run]:
        raise UserError(
            f"{paths.OUTSIDE / taken[0]}.jsonl has the name of a system of params.yaml. "
            "Rename the file."
        )
    return {name: score_file(name) for name in params.run} | {path.stem: path for path in outside}
