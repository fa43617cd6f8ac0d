"""Where the pipeline keeps things, relative to the project's folder. dvc.yaml says the same."""

from pathlib import Path

DATA = Path("data")
PRESET_SYSTEMS = DATA / "systems.json"
BASE = DATA / "base"
BASE_DIGEST = DATA / "base.json"
DOWNLOAD = DATA / "download.json"
OWN_VECTORS = DATA / "vectors"

TRIPLES = DATA / "triples"
VOCABULARY = TRIPLES / "vocabulary.json"
TRIPLE_COUNTS = TRIPLES / "counts.json"
TRIPLE_ORIGIN = TRIPLES / "origin.json"

EMBEDDINGS = DATA / "embeddings"
INITIAL_VECTORS = EMBEDDINGS / "initial.npy"
VECTORS = EMBEDDINGS / "vectors.parquet"

MODELS = Path("models")
PRETRAINED = MODELS / "pretrained"

RESPONSES = DATA / "responses"
SCORES = DATA / "scores"
OUTSIDE = DATA / "outside"
OUTSIDE_SCORES = DATA / "outside_scores"
OUTSIDE_ROWS = OUTSIDE_SCORES / "rows.json"
OUTSIDE_DONE = DATA / "outside.done"
REFERENCES = DATA / "references"
SCORING_VECTORS = REFERENCES / "vectors.parquet"
TRAIN_WORDS = REFERENCES / "words.json"
MEASURED = REFERENCES / "measured.json"
SCATTER = DATA / "scatter.json"

METRICS = Path("metrics")
CURVES = METRICS / "curves"
SUMMARY = METRICS / "summary.json"
RUN = METRICS / "run.json"
SIGNIFICANCE = METRICS / "significance.json"
TEMPERATURES = METRICS / "temperatures.json"
HUMAN_RANKS = METRICS / "human" / "ranks.json"
HUMAN_RATINGS = METRICS / "human" / "ratings.json"

REPORT = Path("reports") / "index.html"
REPLIES = Path("reports") / "replies.txt"


def triples(split: str) -> Path:
    return TRIPLES / f"{split}.parquet"


def split_files(split: str) -> tuple[Path, Path]:
    """The triples, and their conversations."""
    return triples(split), TRIPLES / f"{split}.messages.parquet"


def scores(system: str) -> Path:
    return SCORES / system / "scores.parquet"


def pretrain_curves(role: str) -> Path:
    return CURVES / "pretrain" / f"{role}.csv"


def system_curves(system: str) -> Path:
    return CURVES / "adversarial" / f"{system}.csv"
