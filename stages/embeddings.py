"""Get what the metrics need, before any training: word vectors, word lists and the judge."""

import shutil

import numpy as np

from posterior_gan.common import paths
from posterior_gan.common.files import write_json
from posterior_gan.common.local import files_under
from posterior_gan.evaluation.judge import fetch_judge
from posterior_gan.params import Params
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.text.triples import distinct_turns, read_triples
from posterior_gan.text.vocabulary import Vocabulary
from posterior_gan.vectors.sources import frequent_words, get_vectors
from stages import Inputs, Job, Stage, code


def inputs(params: Params, item: str) -> Inputs:
    return (
        *("split_seed", "language", "coherence.model", f"{params.preset}.embeddings"),
        *(paths.TRIPLES, *files_under(paths.OWN_VECTORS)),
        *code("text", "vectors"),
    )


def main(job: Job) -> None:
    params, settings = job.params, job.params.chosen.embeddings
    paths.JUDGE.mkdir(parents=True, exist_ok=True)
    if settings.judge:
        shutil.copytree(fetch_judge(settings.judge), paths.JUDGE, dirs_exist_ok=True)

    train, valid, test = (
        list(distinct_turns(read_triples(paths.triples(name))))
        for name in ("train", "valid", "test")
    )
    wanted = {word for turn in (*train, *valid, *test) for word in turn.split()}
    vectors, name = get_vectors(settings, train, wanted, params.split_seed)
    vectors.save(paths.VECTORS)

    # Empty when unused, so that other vectors for the metrics retrain nothing.
    tokens = Vocabulary.load(paths.VOCABULARY).tokens
    np.save(paths.INITIAL_VECTORS, vectors.aligned(tokens) if settings.initialise else np.empty(0))

    stop_words = Tokeniser(params.tokens).stop_words
    lexicon = {
        "vectors": name,
        "stop_words": sorted(stop_words),
        "frequent_words": frequent_words(train, stop_words),
    }
    write_json(paths.LEXICON, lexicon)


STAGE = Stage("embeddings", main, inputs)

if __name__ == "__main__":
    STAGE.run()
