"""Triples on disk."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from posterior_gan.corpus.dialogue import Triple

_SCHEMA = pa.schema(
    {
        "dialogue": pa.int64(),
        "query": pa.list_(pa.string()),
        "response": pa.string(),
        "future": pa.list_(pa.string()),
    }
)
_ROWS_AT_ONCE = 50_000


def write_triples(triples: Sequence[Triple], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(path, _SCHEMA, compression="zstd") as writer:
        for start in range(0, len(triples), _ROWS_AT_ONCE):
            columns = zip(*triples[start : start + _ROWS_AT_ONCE], strict=True)
            writer.write_table(pa.table(list(columns), schema=_SCHEMA))


def read_triples(path: Path) -> Iterator[Triple]:
    for part in pq.ParquetFile(path).iter_batches(batch_size=_ROWS_AT_ONCE):
        yield from map(Triple, *(column.to_pylist() for column in part.columns))


def distinct_turns(triples: Iterable[Triple]) -> Iterator[str]:
    """The turns, without the copies that neighbouring triples of a dialogue share."""
    dialogue = None
    seen: set[str] = set()
    for triple in triples:
        if triple.dialogue != dialogue:
            dialogue, seen = triple.dialogue, set()
        for turn in (*triple.query, triple.response, *triple.future):
            if turn not in seen:
                seen.add(turn)
                yield turn
