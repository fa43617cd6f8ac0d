"""Outside systems: each data/outside/NAME.jsonl is the row NAME."""

import re
from collections.abc import Iterable
from pathlib import Path

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.params.schema import REFERENCE_ROWS

_NAME = re.compile(r"\w[\w.+-]{0,59}")


def outside_files(folder: Path, systems: Iterable[str]) -> dict[str, Path]:
    """The file of each row. Subfolders are not read, so files can be put aside there."""
    taken = dict.fromkeys(systems, "a system of params.yaml")
    taken |= dict.fromkeys(REFERENCE_ROWS, "a reference row")
    files = {}
    for path in sorted(folder.glob("[!.]*"), key=lambda path: path.name):
        if not path.is_file():
            continue
        if path.suffix.lower() != ".jsonl":
            say(f"{path} is not scored: an outside system's file is called NAME.jsonl.")
            continue
        if not _NAME.fullmatch(path.stem):
            raise UserError(
                f"{path}: a row's name is up to 60 letters, digits and _ . + -. Rename the file."
            )
        # Without case, as on the file systems of Windows and macOS.
        if other := taken.get(path.stem.lower()):
            raise UserError(f"{path} has the name of {other}. Rename the file.")
        taken[path.stem.lower()] = str(path)
        files[path.stem] = path
    return files
