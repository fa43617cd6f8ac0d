"""Let an interrupted run go on from where it was."""

import os
import time
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from filelock import FileLock

from posterior_gan.common.errors import UserError
from posterior_gan.common.processes import is_first_process
from posterior_gan.common.progress import bar, say
from posterior_gan.training.curves import Curves

# A longer wait for each of these, or a large model would spend its time writing.
_USUAL_BYTES = 200e6


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: Any, /) -> object: ...


@dataclass(frozen=True)
class Checkpoint:
    """One file, named after everything that decides the run, so no other run can load it."""

    path: Path
    seconds: float

    def load(self) -> dict[str, Any] | None:
        try:
            with zipfile.ZipFile(self.path) as archive:  # torch writes checksums, and reads none.
                if part := archive.testzip():
                    raise zipfile.BadZipFile(part)
            return torch.load(self.path, map_location="cpu", weights_only=True)
        except FileNotFoundError:
            return None
        except Exception as error:
            raise UserError(f"{self.path} is damaged. Delete it to start again.") from error

    def save(self, state: dict[str, Any]) -> int:
        """Gives the file's size."""
        draft, size = self.path.with_suffix(".draft"), 0
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.parent / "lock"):  # Two experiments may be the same run.
            try:
                with draft.open("wb") as file:
                    torch.save(state, file)
                    file.flush()
                    os.fsync(file.fileno())
                    size = file.tell()
                draft.replace(self.path)
            except FileNotFoundError:
                pass  # Users may delete the folder at any time.
            except (OSError, RuntimeError) as error:
                # torch hides a full disk behind an error of its own.
                cause = getattr(error.__context__ or error, "strerror", error)
                raise UserError(
                    f"Cannot write {self.path}: {cause}. Put that right and run again: "
                    "training goes on from the last checkpoint."
                ) from error
            finally:
                draft.unlink(missing_ok=True)
        return size


def resumable_steps(
    name: str,
    steps: int,
    parts: Mapping[str, Stateful],
    curves: Curves,
    checkpoint: Checkpoint | None,
) -> Iterator[int]:
    """Count the steps still to do, restoring `parts` first and saving them along the way."""
    parts = {**parts, "curves": curves}
    first = 0
    if checkpoint and (state := checkpoint.load()):
        first = state["steps"]
        for key, part in parts.items():
            part.load_state_dict(state[key])
        del state  # It is as large as the model and its optimiser.
        say(f"{name}: resuming after step {first} of {steps}")
    saved, waits = time.monotonic(), 1.0
    progress = bar(range(first, steps), desc=name, initial=first, total=steps, unit="step")
    for step in progress:
        yield step
        if perplexities := curves.values("valid_perplexity"):
            progress.set_postfix_str(f"perplexity {perplexities[-1]:.1f}", refresh=False)
        due = checkpoint and time.monotonic() - saved >= checkpoint.seconds * waits
        if checkpoint and due and is_first_process():
            curves.check()
            states = {key: part.state_dict() for key, part in parts.items()}
            size = checkpoint.save({"steps": step + 1, **states})
            saved, waits = time.monotonic(), max(1, size / _USUAL_BYTES)
