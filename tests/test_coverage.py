"""Text that the vectors, the judges or the tokeniser cannot read."""

import pandas as pd
import pytest
from judges import tiny_judges
from projects import make_project, run_stage
from tokenizers import Tokenizer, models, pre_tokenizers

from posterior_gan.common import paths
from posterior_gan.common.errors import UserError
from posterior_gan.evaluation.pipeline import Measured
from posterior_gan.evaluation.scores import Scores
from posterior_gan.text.tokens import ScoringTokeniser
from posterior_gan.vectors import coverage
from posterior_gan.vectors.table import Vectors

ENGLISH = "my printer shows error five and i cannot print the invoice"
GERMAN = "was ist mit dem drucker los , er zeigt so einen fehler an"
RUSSIAN = "мой принтер опять показывает какую-то ошибку"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def words(text):
    return coverage.sample_words([text] * 20)


def project_in(folder, text, params):
    make_project(folder, params)
    for file in (folder / "data/own").glob("*.csv"):
        file.unlink()
    chats = ("".join(f"{text}{'!' * turn} {chat}\n" for turn in range(3)) for chat in range(60))
    (folder / "data/own/chats.txt").write_text("\n".join(chats), encoding="utf-8")
    for stage in ("settings", "download", "triples"):
        run_stage(folder, stage)
    return folder


@pytest.mark.parametrize("text", [ENGLISH, GERMAN, RUSSIAN])
def test_english_tools_judge_only_english_even_where_they_know_every_word(text, tmp_path):
    vectors = Vectors(dict.fromkeys(text.split(), (1,)), 1)
    assert not coverage.vectors_fault(vectors, words(text))
    vectors.name = "GloVe 6B 50d"
    assert (not coverage.vectors_fault(vectors, words(text))) == (text == ENGLISH)
    assert (not coverage.judge_fault(MINILM, tmp_path, words(text))) == (text == ENGLISH)


def test_another_judge_must_have_the_words_in_its_vocabulary(tmp_path):
    tokeniser = Tokenizer(models.WordLevel({"[UNK]": 0, "drucker": 1}, "[UNK]"))
    tokeniser.pre_tokenizer = pre_tokenizers.Whitespace()
    tokeniser.save(str(tmp_path / "tokenizer.json"))
    assert not coverage.judge_fault("mine", tmp_path, ["drucker"] * 99)
    assert "too few" in coverage.judge_fault("mine", tmp_path, words(RUSSIAN))


def test_the_pipeline_withholds_what_cannot_read_the_corpus(tmp_path, monkeypatch):
    encoder, _ = tiny_judges(tmp_path / "russian", f" {RUSSIAN}")
    _, causal = tiny_judges(tmp_path / "english", f" {ENGLISH}")
    settings = {"source": "file", "file": "v.txt", "judge": encoder}
    params = {f"quick.embeddings.{key}": value for key, value in settings.items()}
    folder = project_in(tmp_path / "project", RUSSIAN, params | {"coherence.model": causal})
    monkeypatch.chdir(folder)
    (paths.OWN_VECTORS / "v.txt").write_text("! 1 0\nthe 0 1\n")
    for stage in ("embeddings", "references"):
        run_stage(folder, stage)

    measured = Measured.load()
    assert measured.signature["judge"] == encoder
    of_vectors = {"greedy", "average", "extrema", "context_greedy"}
    assert set(measured.withheld) == {"quality", "coherence", *of_vectors}
    assert "Set coherence.model" in measured.withheld["coherence"]
    assert "Set quick.embeddings.source" in measured.withheld["greedy"]
    found = Scores(pd.read_parquet(paths.REFERENCES / "human.parquet")).metrics()
    assert not set(measured.withheld) & set(found)
    assert (found["bleu_2"], found["judge_reference"]) == pytest.approx((1, 1))


def test_a_corpus_without_spaces_stops_the_run_before_training(tmp_path):
    folder = project_in(tmp_path, "我的打印机又显示错误了", {})
    with pytest.raises(SystemExit, match=r"Set `language` in params\.yaml"):
        run_stage(folder, "embeddings")


def test_training_waits_for_no_judge_or_vectors_but_a_missing_one_is_named(tmp_path, capsys):
    settings = {"judge": "no/such/folder", "source": "file", "file": "v.txt", "initialise": False}
    params = {f"quick.embeddings.{key}": value for key, value in settings.items()}
    folder = project_in(tmp_path, ENGLISH, params | {"coherence.model": "nor/this/one"})
    run_stage(folder, "embeddings")
    warned = capsys.readouterr().err
    assert all(f"{name} is neither on" in warned for name in ("such/folder", "this/one", "v.txt"))
    run_stage(folder, "pretrain", "generator")
    with pytest.raises(SystemExit, match=r"has no v\.txt"):
        run_stage(folder, "references")


def test_thai_needs_its_tokeniser_unless_it_is_spaced():
    tokenise = ScoringTokeniser("xx")
    tokenise.check([tokenise("เครื่องพิมพ์ ของ ฉัน แสดง ข้อผิดพลาด")], "it")
    with pytest.raises(UserError, match="no spaces"):
        tokenise.check([tokenise("เครื่องพิมพ์ของฉันแสดงข้อผิดพลาด")], "it")
