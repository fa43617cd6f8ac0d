"""Write a page or an export whole, and never over a file of another kind."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from posterior_gan.common.errors import UserError


def check_output(path: Path, opening: str, others: Sequence[Path]) -> None:
    """Before the long job. Only an earlier output, which starts with `opening`, may be replaced.

    In `score --export *.jsonl`, the shell makes the first log the output.
    """
    for other in others:
        both = path.exists() and other.exists()
        if path.resolve() == other.resolve() or (both and path.samefile(other)):
            raise UserError(f"{path} is given twice, and would be overwritten. Choose a new name.")
    if path.exists() and not (path.is_file() and _opens_with(path, opening)):
        raise UserError(f"{path} exists, and `score` did not write it. Choose a new name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"{path.parent} cannot be written to. Choose another folder.")


def write_output(path: Path, parts: Iterable[str]) -> None:
    path = path.resolve()
    partial = path.with_name(f".{os.getpid()}.{path.name}")  # The suffix keeps it out of git.
    try:
        with partial.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines(parts)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _opens_with(path: Path, opening: str) -> bool:
    with path.open("rb") as file:
        return file.read(len(opening)) in (opening.encode(), b"")
