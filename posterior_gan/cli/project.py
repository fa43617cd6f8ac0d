"""Commands that set a project up."""

from pathlib import Path
from typing import Annotated

import typer


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write a working copy of the pipeline, with git and DVC set up. Nothing is overwritten."""
    from posterior_gan.common.progress import say
    from posterior_gan.project.template import write_project

    write_project(folder)
    say(f"Ready. In {folder}, run `dvc repro`, then commit; experiments need a first commit.")


def fetch(
    corpus: Annotated[str | None, typer.Option(help="Default: as in params.yaml.")] = None,
    preset: Annotated[str | None, typer.Option(help="Default: as in params.yaml.")] = None,
) -> None:
    """Download the corpus, the word vectors and the models, for a machine without a network."""
    from posterior_gan.common.downloads import downloads_folder, open_member
    from posterior_gan.common.hub import fetch_model
    from posterior_gan.corpus.sources import gather
    from posterior_gan.params import load_params
    from posterior_gan.params.schema import Causal
    from posterior_gan.vectors.sources import GLOVE

    chosen = {"corpus": corpus, "preset": preset}
    params = load_params(overrides={key: value for key, value in chosen.items() if value})
    embeddings = params.chosen.embeddings
    if params.corpus != "own":
        gather(params)
    if embeddings.source == "glove":
        with open_member(GLOVE[embeddings.width]):
            pass
    if embeddings.judge:
        fetch_model(embeddings.judge, portable=True)
        fetch_model(params.coherence.model, portable=True)
    if isinstance(model := params.chosen.model, Causal):
        fetch_model(model.name, model.revision, portable=True)
    print(downloads_folder())
