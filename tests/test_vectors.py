import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from posterior_gan.common.errors import UserError
from posterior_gan.vectors.files import read_vector_file
from posterior_gan.vectors.sources import train_vectors
from posterior_gan.vectors.table import Vectors

WORDS = ["Tea", "Paris", "tea", "other", "café"]
MATRIX = np.arange(15, dtype=np.float32).reshape(5, 3) + 0.125
KINDS = {"glove": {"write_header": False}, "word2vec": {}, "binary": {"binary": True}}


def saved(folder, kind):
    vectors = KeyedVectors(3)
    vectors.add_vectors(WORDS, MATRIX)
    vectors.save_word2vec_format(str(folder / "vectors"), **KINDS[kind])
    return folder / "vectors"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_the_wanted_words(tmp_path, kind, pack):
    path = saved(tmp_path, kind)
    path.write_bytes(pack(path.read_bytes()))
    read_vector_file(path, {"tea", "paris", "café", "absent"}).save(tmp_path / "kept")
    found = Vectors.load(tmp_path / "kept")
    assert set(found.rows) == {"tea", "paris", "café"}
    assert found.aligned(["tea", "paris", "x"]).tolist() == [*MATRIX[[2, 1]].tolist(), [0, 0, 0]]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("lost", [3, 9, 14])
def test_a_truncated_file_is_an_error(tmp_path, kind, pack, lost):
    path = saved(tmp_path, kind)
    path.write_bytes(pack(path.read_bytes())[:-lost])
    with pytest.raises(UserError, match="cut short"):
        read_vector_file(path, {"tea"})


def test_keys_with_spaces_and_windows_habits(tmp_path):
    (tmp_path / "v").write_bytes(b"\xef\xbb\xbfa 1 2\r\n. . . 3 4\r\n\r\nb\t5\t6 \r\n")
    assert read_vector_file(tmp_path / "v", {"a", "b", "."}).matrix.tolist() == [[1, 2], [5, 6]]


@pytest.mark.parametrize(
    "content", ["", "just some words\n", "a 1 2\nb 1 nan\n", "a 1 2\nb 1 2 3\n"]
)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "v").write_text(content)
    with pytest.raises(UserError):
        read_vector_file(tmp_path / "v", {"a", "b"})


def test_trained_vectors_repeat():
    turns = [f"a b c w{n % 7}" for n in range(300)]
    assert np.array_equal(*(train_vectors(turns, 8, seed=1).matrix for _ in range(2)))


def test_a_files_first_words_are_kept_beside_the_wanted_ones(tmp_path):
    found = read_vector_file(saved(tmp_path, "glove"), {"café"}, first=2)
    assert found.aligned(["tea", "paris", "other"]).tolist() == [*MATRIX[[2, 1]].tolist(), [0] * 3]
