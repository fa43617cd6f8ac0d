"""Get the vectors that an LSTM starts from, and warn of whatever scoring will lack."""

from collections.abc import Iterator

import numpy as np

from posterior_gan.common import downloads, hub, paths
from posterior_gan.common.local import files_under
from posterior_gan.common.progress import say
from posterior_gan.params import Params
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.text.triples import distinct_turns, read_triples
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.vectors.sources import GLOVE, corpus_vectors, own_file
from posterior_gan.vectors.table import Vectors
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("split_seed", "language", "coherence.model", f"{params.preset}.embeddings"),
        *(paths.TRIPLES, *files_under(paths.OWN_VECTORS)),
        *code("text", "vectors"),
    )


def main(job: Job) -> None:
    params = job.params
    train = list(distinct_turns(read_triples(paths.triples("train"))))
    ScoringTokeniser(params.language).check(train, "`language` in params.yaml")
    # Empty when unused, so that other vectors for the metrics retrain nothing.
    vectors, initial = Vectors({}, 1), np.empty(0)
    if params.chosen.embeddings.initialise:
        vectors = corpus_vectors(params, train)
        initial = vectors.aligned(Vocabulary.load(paths.VOCABULARY).tokens)
    paths.EMBEDDINGS.mkdir(parents=True, exist_ok=True)
    vectors.save(paths.VECTORS)
    np.save(paths.INITIAL_VECTORS, initial)
    for name in _missing(params):
        say(
            f"Warning: {name} is neither on disk nor within reach. Training goes on, but scoring "
            "will stop without it. `posterior-gan fetch` downloads all that a preset needs."
        )


def _missing(params: Params) -> Iterator[str]:
    settings = params.chosen.embeddings
    if settings.source == "glove" and not downloads.is_available(GLOVE[settings.width]):
        yield "GloVe"
    if settings.source == "file" and not own_file(settings):
        yield str(paths.OWN_VECTORS / str(settings.file))
    judges = (settings.judge, params.coherence.model) if settings.judge else ()
    yield from (name for name in judges if not hub.is_available(name))


STAGE = Stage("embeddings", main, inputs)

if __name__ == "__main__":
    STAGE.run()
