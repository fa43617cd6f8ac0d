"""Folders of a user's files, which git ignores."""

import os
import shutil
from pathlib import Path


def files_under(folder: Path) -> list[Path]:
    """Every file, in the same order on every system. Tools' own folders are left out."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(parent, name) for name in names if name != ".gitkeep"]
    return sorted(found, key=Path.as_posix)


def borrow_from_workspace(folder: Path) -> None:
    """Under `dvc exp run --queue` or `--temp`, bring in the workspace's `folder`.

    Such an experiment runs in a copy that lacks ignored files. DVC hashes dependencies after a
    stage has run, so it records the borrowed files as it would in the workspace.
    """
    workspace = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    if workspace == Path.cwd().resolve():
        return
    for source in files_under(workspace / folder):
        copy = source.relative_to(workspace)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        (os.symlink if os.name == "posix" else shutil.copyfile)(source, copy)
