"""Lay out two inputs of training that dvc.yaml cannot name by itself."""

import os
import shutil

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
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

    shutil.rmtree(paths.BASE, ignore_errors=True)
    digest = origin.base_digest(params)
    if isinstance(model, Causal) and not digest:
        digest = fetch_model(model.name, model.revision).name[:16]  # Its commit.
    write_json(paths.BASE_DIGEST, digest)
    # Through these links, DVC sees a local model change.
    for file in origin.base_files(params):
        (os.symlink if os.name == "posix" else os.link)(file.absolute(), paths.BASE / file.name)


STAGE = Stage("settings", main, inputs)

if __name__ == "__main__":
    STAGE.run()
