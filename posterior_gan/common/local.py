"""Folders of a user's files, which git ignores."""

import os
import shutil
from pathlib import Path

from pathspec import GitIgnoreSpec


def files_under(folder: Path) -> list[Path]:
    """Every file that DVC sees, in the same order on every system, but for tools' own folders."""
    rules = _ignore_rules(folder.absolute())
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and not _is_ignored(Path(parent, name), rules, "/")
        ]
        files = (Path(parent, name) for name in names if name != ".gitkeep")
        found += [path for path in files if not _is_ignored(path, rules)]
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


def _ignore_rules(folder: Path) -> dict[Path, GitIgnoreSpec]:
    """Each .dvcignore from `folder` up to the project's root, the nearest first."""
    rules = {}
    for parent in folder.parents:
        if (file := parent / ".dvcignore").is_file():
            rules[parent] = GitIgnoreSpec.from_lines(file.read_text("utf-8").splitlines())
        if (parent / ".dvc").is_dir():
            break
    return rules


def _is_ignored(path: Path, rules: dict[Path, GitIgnoreSpec], ending: str = "") -> bool:
    for root, spec in rules.items():
        verdict = spec.check_file(path.absolute().relative_to(root).as_posix() + ending).include
        if verdict is not None:
            return verdict
    return False
