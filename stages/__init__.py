"""What every stage does around its own work. Run one with `python -m stages.NAME [ITEM]`."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from posterior_gan.common.errors import UserError, plain_errors
from posterior_gan.common.files import file_digest, value_digest
from posterior_gan.params import PARAMS, Params, load_params

# Taken now, before a stage spends seconds importing the code that it will run.
_CODE_AT_START = {
    path.as_posix(): file_digest(path)
    for folder in ("posterior_gan", "stages")
    for path in Path(folder).rglob("*.py")
    if path.is_file()
}


@dataclass(frozen=True)
class Job:
    params: Params
    item: str  # The network or the system, in a stage that has one copy for each.
    resume: Path  # A place for a checkpoint, which no other code, data or parameters share.


def run(name: str, main: Callable[[Job], None]) -> None:
    with plain_errors():
        item = "".join(sys.argv[1:2])
        params = load_params()
        before = _inputs(name, item, params)
        before |= {path: _CODE_AT_START[path] for path in before.keys() & _CODE_AT_START}
        folder = Path(os.environ.get("DVC_ROOT", ".")) / ".resume"
        job = Job(params, item, folder / f"{name}-{item}-{value_digest(before)}.pt")
        main(job)
        # DVC hashes a stage's inputs after it ends, and would credit these results to the new ones.
        after = _inputs(name, item, params)
        if changed := [key for key in before if after.get(key) != before[key]]:
            raise UserError(f"{', '.join(changed)} changed while {name} ran. Run it again.")
        job.resume.unlink(missing_ok=True)


def _inputs(name: str, item: str, params: Params) -> dict[str, Any]:
    """The checksum or the value of everything that dvc.yaml says the stage depends on."""
    text = Path("dvc.yaml").read_text(encoding="utf-8")
    stage = yaml.safe_load(text)["stages"][name]
    fields: dict[str, str] = {"preset": params.preset, "corpus": params.corpus}
    fields["evaluate.split"] = params.evaluate.split
    if items := stage.get("foreach"):
        items = {system: system for system in params.systems} if items == "${run}" else items
        if item not in items:
            raise UserError(f"Usage: python -m stages.{name} {{{','.join(items)}}}")
        fields["item"] = items[item]
    for key, value in fields.items():
        text = text.replace(f"${{{key}}}", value)
    stage = yaml.safe_load(text)["stages"][name]
    stage = stage.get("do", stage)

    values = yaml.safe_load(PARAMS.read_bytes())
    inputs: dict[str, Any] = {"processes": os.environ.get("WORLD_SIZE")}
    for key in stage.get("params", ()):
        inputs[key] = reduce(lambda section, part: section.get(part, {}), key.split("."), values)
    for dependency in map(Path, stage["deps"]):
        for path in (dependency, *dependency.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                inputs[path.as_posix()] = file_digest(path)
    return inputs
