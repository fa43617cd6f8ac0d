"""Get the word vectors that the preset asks for. One source never stands in for another."""

from collections import Counter
from collections.abc import Container, Iterator

import numpy as np

from posterior_gan.common import paths
from posterior_gan.common.downloads import Download, Member, open_member
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest
from posterior_gan.common.local import borrow_from_workspace
from posterior_gan.params.schema import Embeddings
from posterior_gan.vectors.files import read_vector_file, read_vectors
from posterior_gan.vectors.table import Vectors

FREQUENT_WORDS = 2350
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


def get_vectors(
    settings: Embeddings, train: list[str], wanted: Container[str], seed: int
) -> tuple[Vectors, str]:
    """The vectors, and their name for the signature. `train` is the train split's turns."""
    if settings.source == "word2vec":
        return train_vectors(train, settings.width, seed), f"word2vec {settings.width}d from train"
    if settings.source == "glove":
        member = GLOVE[settings.width]
        with open_member(member) as file:
            vectors = read_vectors(file, member.path, wanted, COMMON_WORDS)
        return vectors, f"GloVe 6B {settings.width}d"
    borrow_from_workspace(paths.OWN_VECTORS)
    path = paths.OWN_VECTORS / str(settings.file)
    if not path.is_file() or not path.absolute().is_relative_to(paths.OWN_VECTORS.absolute()):
        raise UserError(
            f"embeddings.file: {paths.OWN_VECTORS} has no {settings.file}. Put it there."
        )
    vectors = read_vector_file(path, wanted, COMMON_WORDS)
    if not any(word in wanted for word in vectors.rows):
        raise UserError(f"{path} has a vector for no word of the corpus. Is it the right language?")
    return vectors, f"own {vectors.width}d {file_digest(path)[:8]}"


def train_vectors(turns: list[str], width: int, seed: int) -> Vectors:
    """Skip-gram vectors. One worker, because several would not give the same result twice."""
    from gensim.models import Word2Vec  # It takes seconds.

    model = Word2Vec(
        _Sentences(turns), vector_size=width, min_count=1, sg=1, epochs=3, seed=seed, workers=1
    )
    words, matrix = model.wv.index_to_key, model.wv.vectors
    # Vectors from a small corpus all lean one way, which would make every cosine high.
    centre = np.average(matrix, 0, [model.wv.get_vecattr(word, "count") for word in words])
    return Vectors(dict(zip(words, matrix - centre, strict=True)), width)


def frequent_words(turns: list[str], stop_words: Container[str]) -> list[str]:
    """The commonest words that are alphabetic and not stop words."""
    counts = Counter(word for turn in turns for word in turn.split())
    words = (word for word in counts if word.isalpha() and word not in stop_words)
    return sorted(words, key=lambda word: (-counts[word], word))[:FREQUENT_WORDS]


class _Sentences:
    """gensim reads its corpus several times, and lists of every word would not fit in memory."""

    def __init__(self, turns: list[str]) -> None:
        self._turns = turns

    def __iter__(self) -> Iterator[list[str]]:
        return map(str.split, self._turns)
