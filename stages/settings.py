"""Lay out two inputs of training that dvc.yaml cannot name by itself."""

import os

from posterior_gan.common import paths
from posterior_gan.common.files import write_json, write_text
from posterior_gan.common.hub import fetch_model
from posterior_gan.params import Params, origin
from posterior_gan.params.schema import Causal
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return ("run", f"{params.preset}.systems", f"{params.preset}.model", *code())


def main(job: Job) -> None:
    params, model = job.params, job.params.chosen.model
    # DVC fails on a missing key, and most systems have none under the preset.
    own = {name: params.chosen.systems.get(name, {}) for name in params.run}
    write_json(paths.PRESET_SYSTEMS, own)

    digest = origin.base_digest(params)
    if isinstance(model, Causal) and not digest:
        digest = fetch_model(model.name, model.revision).name[:16]  # Its commit.
    write_json(paths.BASE_DIGEST, digest)

    # When the model changes, DVC finds this output changed, and runs the stage again.
    paths.BASE.unlink(missing_ok=True)
    if (folder := origin.base_folder(params)) and os.name == "posix":
        paths.BASE.symlink_to(folder.absolute())
    else:
        write_text(paths.BASE, "There is no local base model to link to.\n")


STAGE = Stage("settings", main, inputs)

if __name__ == "__main__":
    STAGE.run()
