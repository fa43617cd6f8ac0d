"""Text to an LSTM's words and back."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from posterior_gan.networks.card import Card
from posterior_gan.networks.protocol import Codec, Cuts, Part
from posterior_gan.text.encoded import Sequences, read_column
from posterior_gan.text.limits import first_tokens, last_tokens
from posterior_gan.text.readable import readable
from posterior_gan.text.tokens import Tokeniser
from posterior_gan.text.vocabulary import END, MARKERS, TURN, UNKNOWN, Vocabulary


class WordCodec(Codec):
    def __init__(self, vocabulary: Vocabulary, card: Card) -> None:
        self.vocabulary, self._card = vocabulary, card

    @cached_property
    def _tokenise(self) -> Tokeniser:
        return Tokeniser(self._card.tokeniser)

    def encode(self, turns: Sequence[str], part: Part, system: str = "") -> list[int]:
        tokens = list(filter(None, map(self._tokenise, turns)))
        if part in ("prompt", "query"):
            return self.vocabulary.encode(last_tokens(tokens, self._card.max_query))
        kept = first_tokens(tokens, getattr(self._card, f"max_{part}"))
        whole = kept == tokens[: len(kept)] and (kept or part == "response")
        return self.vocabulary.encode(kept)[: None if whole else -1]

    def decode(self, ids: Iterable[int]) -> str:
        return readable(self.vocabulary.decode(ids), self._card.tokeniser.language)

    def read(self, path: Path, part: Part) -> Sequences:
        return read_words(path, "query" if part == "prompt" else part, self.vocabulary)

    def cuts(self, path: Path) -> Cuts:
        query, cut = read_column(path, "query"), read_column(path, "response_cut").to_numpy()
        words = pc.add(pc.count_substring(pc.binary_join(query, " "), " "), 1).to_numpy()
        dropped = pc.list_value_length(query).to_numpy() < read_column(path, "turn").to_numpy()
        return Cuts(
            len(cut), int(cut.sum()), int((dropped | (words >= self._card.max_query)).sum())
        )


def read_words(path: Path, column: str, vocabulary: Vocabulary) -> Sequences:
    """In bulk, from the tokens that the file has already, so that training needs no tokeniser."""
    tokens = pa.array(vocabulary.tokens)
    flags = [] if column == "query" else [f"{column}_cut"]
    ids, lengths = [], []
    for part in pq.ParquetFile(path).iter_batches(batch_size=20_000, columns=[column, *flags]):
        text = part[column]
        if column != "response":
            text = pc.binary_join(text.cast(pa.list_(pa.string())), f" {MARKERS[TURN]} ")
        text = text.cast(pa.string())  # pandas writes a wider type.
        ends = pc.not_equal(text, "")
        for flag in flags:
            ends = pc.and_not(ends, part[flag])
        text = pc.if_else(ends, pc.binary_join_element_wise(text, MARKERS[END], " "), text)
        words = pc.split_pattern(pc.if_else(pc.equal(text, ""), None, text), " ")
        ids.append(pc.index_in(words.flatten(), tokens).fill_null(UNKNOWN).to_numpy())
        lengths.append(pc.list_value_length(words).fill_null(0).to_numpy())
    return Sequences(np.concatenate(ids), np.concatenate(lengths))
