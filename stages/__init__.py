"""What every stage does around its own work. Run one with `python -m stages.NAME [ITEM]`."""

import atexit
import os
import shlex
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from posterior_gan.common.ending import skip_last_collection
from posterior_gan.common.errors import UserError, plain_errors
from posterior_gan.common.files import file_digest, value_digest
from posterior_gan.common.processes import is_first_process
from posterior_gan.params import Params, load_params

# What a stage reads, as dvc.yaml has it: keys of params.yaml, and files or folders.
Inputs = Iterable[str | Path]
# In a folder, anything else is a stray of some other program, such as .DS_Store.
_OURS = (".py", ".html", ".js", ".json", ".jsonl", ".csv", ".parquet", ".npy", ".safetensors")
SCORING = ("text", "vectors", "networks", "judge", "training", "evaluation")

# Before torch loads. A thread that spins while it waits stalls training on a busy machine.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
atexit.register(skip_last_collection)


def code(*folders: str) -> list[Path]:
    """These folders of the package, and the two that every stage imports."""
    return [Path("posterior_gan", folder) for folder in ("common", "params", *folders)]


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for each in path.rglob("[!.]*"):
        if each.suffix in _OURS and each.is_file():
            yield each


# Taken now, before a stage spends seconds importing the code that it will run.
_CODE_AT_START = {
    path.as_posix(): file_digest(path)
    for folder in ("posterior_gan", "stages")
    for path in _files(Path(folder))
}


@contextmanager
def _naming_untracked_code() -> Iterator[None]:
    """A queued or temporary experiment runs in a copy that has only the files that git tracks."""
    try:
        yield
    except UserError as error:
        workspace = Path(os.environ.get("DVC_ROOT", "."))
        theirs = (path.relative_to(workspace) for path in workspace.glob("posterior_gan/**/*.py"))
        if not (lacking := sorted(path.as_posix() for path in theirs if not path.exists())):
            raise
        raise UserError(
            f"{error}\nThis experiment has only the files that git tracked when it was queued. "
            f"Run `git add {shlex.join(lacking)}`, and queue it again."
        ) from error


@dataclass(frozen=True)
class Job:
    params: Params
    item: str  # The network or the system, in a stage that has one copy for each.
    resume: Path  # A place for a checkpoint, which no other code, data or parameters share.


@dataclass(frozen=True)
class Stage:
    name: str
    main: Callable[[Job], None]
    inputs: Callable[[Params, str], Inputs]
    items: Callable[[Params], Collection[str]] | None = None

    def run(self) -> None:
        with plain_errors(), _naming_untracked_code():
            item, params = "".join(sys.argv[1:2]), load_params()
            if self.items and item not in (items := self.items(params)):
                raise UserError(f"Usage: python -m stages.{self.name} {{{','.join(items)}}}")
            before = self._state(params, item)
            before |= {path: _CODE_AT_START[path] for path in before.keys() & _CODE_AT_START}
            folder = Path(os.environ.get("DVC_ROOT", ".")) / ".resume"
            job = Job(params, item, folder / f"{self.name}-{item}-{value_digest(before)}.pt")
            self.main(job)
            # DVC hashes inputs after a stage ends, and would credit these results to the new ones.
            after = self._state(load_params(), item)
            if changed := [key for key in before if after.get(key) != before[key]]:
                raise UserError(
                    f"{', '.join(changed)} changed while {self.name} ran. Run it again."
                )
            if is_first_process():  # The others end before the model is saved.
                job.resume.unlink(missing_ok=True)

    def _state(self, params: Params, item: str) -> dict[str, Any]:
        """The value or the checksum of each input."""
        values = params.model_dump(mode="json")
        state: dict[str, Any] = {"processes": os.environ.get("WORLD_SIZE")}
        scripts = (Path("stages", f"{name}.py") for name in ("__init__", self.name))
        for each in (*self.inputs(params, item), *scripts):
            if isinstance(each, str):
                state[each] = reduce(dict.get, each.split("."), values)  # type: ignore[arg-type]
            else:
                state |= {path.as_posix(): file_digest(path) for path in _files(each)}
        return state
