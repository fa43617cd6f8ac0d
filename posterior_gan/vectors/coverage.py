"""Whether word vectors and judges can read a text. One that cannot still gives numbers."""

from collections.abc import Sequence
from pathlib import Path

from posterior_gan.common.hub import PINNED
from posterior_gan.vectors.table import Vectors

_SAMPLE = 20_000  # Words.
_FEW = 100  # Words, which say too little about their language.
_MIN_COVERAGE = 0.5
# A fifth of the words of English chat. Its "in", "so", "was" and "is" belong to its neighbours too.
_ONLY_ENGLISH = frozenset(
    {"the", "and", "you", "your", "that", "this", "it", "with", "what", "how", "not", "n't", "'s"}
)
_MIN_ONLY_ENGLISH = 0.05
_MAX_UNKNOWN, _MIN_BYTES_A_TOKEN = 0.2, 2.5


def sample_words(turns: Sequence[str]) -> list[str]:
    """Words from all over the tokenised turns, without numbers and punctuation."""
    spread = turns[:: max(1, len(turns) * 10 // _SAMPLE)]
    return [word for turn in spread for word in turn.split() if any(map(str.isalpha, word))]


def vectors_fault(vectors: Vectors, words: Sequence[str]) -> str | None:
    """Why the vectors cannot score a text of these words, if they cannot."""
    known = sum(word in vectors.rows for word in words)
    if known < _MIN_COVERAGE * len(words):
        return f"The word vectors know {known / len(words):.0%} of the text's words."
    if vectors.name.startswith("GloVe 6B") and not _is_english(words):
        return "The word vectors are for English, and the text is not English."
    return None


def judge_fault(name: str, folder: Path, words: Sequence[str]) -> str | None:
    """Why the model in `folder` cannot judge a text of these words, if it cannot."""
    if name in PINNED and not _is_english(words):
        return f"{name} is for English, and the text is not English."
    if not words or not (folder / "tokenizer.json").is_file():
        return None
    from tokenizers import Tokenizer

    tokeniser = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokeniser.no_truncation()
    tokeniser.no_padding()
    tokens = tokeniser.encode(" ".join(words), add_special_tokens=False).tokens
    unknown = sum(token.lower() in ("[unk]", "<unk>") for token in tokens)
    spelt_out = len("".join(words).encode()) < _MIN_BYTES_A_TOKEN * len(tokens)
    if unknown > _MAX_UNKNOWN * len(tokens) or (spelt_out and not _is_english(words)):
        return f"{name} has too few of the text's words in its vocabulary."
    return None


def _is_english(words: Sequence[str]) -> bool:
    if len(words) < _FEW:
        return 2 * sum(map(str.isascii, words)) >= len(words)
    return sum(word in _ONLY_ENGLISH for word in words) >= _MIN_ONLY_ENGLISH * len(words)
