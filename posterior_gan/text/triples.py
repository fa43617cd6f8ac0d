"""Triples, and their files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq


class Triple(NamedTuple):
    """A response between the turns before and after it. A closing turn has an empty future."""

    dialogue: int
    # Each turn as its tokens, joined by spaces and cut to the preset's limits.
    query: list[str]
    response: str
    future: list[str]
    # Each turn whole, as it was written.
    query_text: list[str]
    response_text: str
    future_text: list[str]
    turn: int = 0  # The response's place in its dialogue, from 0.
    # Whether the tokens stop inside a turn, where the speaker made no end.
    response_cut: bool = False
    future_cut: bool = False


_TURNS = pa.list_(pa.string())
_TYPES = (pa.int64(), *(_TURNS, pa.string(), _TURNS) * 2, pa.int32(), pa.bool_(), pa.bool_())
_SCHEMA = pa.schema(zip(Triple._fields, _TYPES, strict=True))
_ROWS_AT_ONCE = 50_000


def write_triples(triples: Sequence[Triple], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(path, _SCHEMA, compression="zstd") as writer:
        for start in range(0, len(triples), _ROWS_AT_ONCE):
            columns = zip(*triples[start : start + _ROWS_AT_ONCE], strict=True)
            writer.write_table(pa.table(list(columns), schema=_SCHEMA))


def read_triples(path: Path) -> Iterator[Triple]:
    for part in pq.ParquetFile(path).iter_batches(_ROWS_AT_ONCE, columns=Triple._fields):
        yield from map(Triple, *(column.to_pylist() for column in part.columns))


def distinct_turns(triples: Iterable[Triple]) -> Iterator[str]:
    """The tokenised turns, without the copies that neighbouring triples of a dialogue share."""
    dialogue = None
    seen: set[str] = set()
    for triple in triples:
        if triple.dialogue != dialogue:
            dialogue, seen = triple.dialogue, set()
        for turn in (*triple.query, triple.response, *triple.future):
            if turn not in seen:
                seen.add(turn)
                yield turn
