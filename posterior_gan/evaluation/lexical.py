"""Metrics of one response that need only its tokens."""

from collections.abc import Container, Sequence

from sacrebleu.metrics import BLEU

BLEU_ORDER = 4
_BLEU = BLEU(tokenize="none", effective_order=True, force=True)


def ngrams(turn: str, size: int) -> list[tuple[str, ...]]:
    words = turn.split()
    return list(zip(*(words[start:] for start in range(size)), strict=False))


def repeats_bigram(response: str) -> bool:
    bigrams = ngrams(response, 2)
    return len(set(bigrams)) < len(bigrams)


def copied_trigrams(response: str, query: Sequence[str]) -> int:
    asked = {gram for turn in query for gram in ngrams(turn, 3)}
    return sum(gram in asked for gram in ngrams(response, 3))


def query_overlap(response: str, query: Sequence[str], stop_words: Container[str]) -> float:
    """The share of the response's distinct content words that the query has; 0 with none."""
    words = {
        word for word in response.split() if word not in stop_words and any(map(str.isalnum, word))
    }
    return len(words.intersection(" ".join(query).split())) / max(len(words), 1)


def bleu_counts(response: str, references: Sequence[str]) -> tuple[int, ...]:
    """The length of the reference nearest in length, then the clipped matches of each order."""
    found = _BLEU.sentence_score(response, references)
    return (found.ref_len, *found.counts)
