"""Get the word vectors that the preset asks for. One source never stands in for another."""

from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from posterior_gan.common import paths
from posterior_gan.common.downloads import Download, Member, open_member
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest
from posterior_gan.common.local import borrow_from_workspace
from posterior_gan.params import Params
from posterior_gan.params.schema import Embeddings
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.text.triples import read_triples
from posterior_gan.vectors.files import read_vector_file, read_vectors
from posterior_gan.vectors.table import Vectors

COMMON_WORDS = 50_000  # Kept beside the corpus's, since a pretrained model says others.
_GLOVE = Download(
    "https://downloads.cs.stanford.edu/nlp/data/glove.6B.zip",
    "glove.6B.zip",
    "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    "862 MB",
)
GLOVE = {
    width: Member(_GLOVE, f"glove.6B.{width}d.txt", sha256)
    for width, sha256 in {
        50: ("d8f717f8dd4b545cb7f418ef9f3d0c3e6e68a6f48b97d32f8b7aae40cb31f96f",),
        100: (),
        200: (),
        300: (),
    }.items()
}


def corpus_vectors(params: Params, train: list[str]) -> Vectors:
    """For the words of all three splits. `train` is the train split's tokenised turns."""
    settings = params.chosen.embeddings
    wanted: set[str] = set()
    if settings.source != "word2vec":
        held_out = {
            turn
            for split in ("valid", "test")
            for triple in read_triples(paths.triples(split))
            for turn in (*triple.query_text, triple.response_text, *triple.future_text)
        }
        turns = (*train, *map(ScoringTokeniser(params.language), held_out))
        wanted = {word for turn in turns for word in turn.split()}
    return get_vectors(settings, train, wanted, params.split_seed)


def get_vectors(
    settings: Embeddings, train: list[str], wanted: Container[str], seed: int
) -> Vectors:
    if settings.source == "word2vec":
        return train_vectors(train, settings.width, seed)
    if settings.source == "glove":
        member = GLOVE[settings.width]
        with open_member(member) as file:
            vectors = read_vectors(file, member.path, wanted, COMMON_WORDS)
        vectors.name = f"GloVe 6B {settings.width}d"
        return vectors
    if not (path := own_file(settings)):
        raise UserError(
            f"embeddings.file: {paths.OWN_VECTORS} has no {settings.file}. Put it there."
        )
    vectors = read_vector_file(path, wanted, COMMON_WORDS)
    if not any(word in wanted for word in vectors.rows):
        raise UserError(f"{path} has a vector for no word of the corpus. Is it the right language?")
    vectors.name = f"own {vectors.width}d {file_digest(path)[:8]}"
    return vectors


def own_file(settings: Embeddings) -> Path | None:
    borrow_from_workspace(paths.OWN_VECTORS)
    path = paths.OWN_VECTORS / str(settings.file)
    inside = path.absolute().is_relative_to(paths.OWN_VECTORS.absolute())
    return path if inside and path.is_file() else None


def train_vectors(turns: list[str], width: int, seed: int) -> Vectors:
    """Skip-gram vectors. One worker, because several would not give the same result twice."""
    from gensim.models import Word2Vec  # It takes seconds.

    model = Word2Vec(
        _Sentences(turns), vector_size=width, min_count=1, sg=1, epochs=3, seed=seed, workers=1
    )
    words, matrix = model.wv.index_to_key, model.wv.vectors
    # Vectors from a small corpus all lean one way, which would make every cosine high.
    centre = np.average(matrix, 0, [model.wv.get_vecattr(word, "count") for word in words])
    rows = dict(zip(words, matrix - centre, strict=True))
    return Vectors(rows, width, f"word2vec {width}d from train")


class _Sentences:
    """gensim reads its corpus several times, and lists of every word would not fit in memory."""

    def __init__(self, turns: list[str]) -> None:
        self._turns = turns

    def __iter__(self) -> Iterator[list[str]]:
        return map(str.split, self._turns)
