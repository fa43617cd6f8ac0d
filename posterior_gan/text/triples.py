"""Triples, and the conversations that they were cut from, in a split's two files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from posterior_gan.text.conversation import ASSISTANT, SYSTEM, Conversation, Message, Prompt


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
_MESSAGES = pa.schema(
    {"dialogue": pa.int64(), "content": pa.string(), "role": pa.string()}
    | {"speaker": pa.string(), "learn": pa.bool_()}
)
_ROWS_AT_ONCE = 50_000


def write_triples(
    triples: Sequence[Triple], conversations: Mapping[int, Conversation], path: Path
) -> None:
    """Beside `path` go the messages of those `conversations` that have one of the triples."""

    def messages() -> Iterator[tuple]:
        for number in dict.fromkeys(triple.dialogue for triple in triples):
            if system := conversations[number].system:
                yield number, system, SYSTEM, "", False
            # Only who is who matters, and names are no part of what is learnt.
            names: dict[str, str] = {"": ""}
            for each in conversations[number].messages:
                speaker = names.setdefault(each.speaker, str(len(names)))
                yield number, each.content, each.role, speaker, each.learn

    _write(iter(triples), _SCHEMA, path)
    _write(messages(), _MESSAGES, messages_file(path))


def messages_file(triples: Path) -> Path:
    return triples.with_suffix(".messages.parquet")


def read_triples(path: Path) -> Iterator[Triple]:
    return map(Triple._make, _read(path, Triple._fields))


def read_conversations(path: Path) -> dict[int, Conversation]:
    """Those of the triples in `path`, by `Triple.dialogue`. `Triple.turn` counts their messages."""
    found: dict[int, Conversation] = {}
    for number, content, role, speaker, learn in _read(messages_file(path), _MESSAGES.names):
        if number not in found:
            found[number] = Conversation([], content if role == SYSTEM else "")
        if role != SYSTEM:
            found[number].messages.append(Message(content, role, speaker, learn))
    return found


def has_assistant(path: Path) -> bool:
    """Whether some of the triples' conversations teach one side alone."""
    return any(role == ASSISTANT for (role,) in _read(messages_file(path), ("role",)))


def read_places(path: Path) -> list[tuple[Conversation, int]]:
    """Each triple's conversation, and the response's place in it."""
    conversations = read_conversations(path)
    return [(conversations[number], turn) for number, turn in _read(path, ("dialogue", "turn"))]


def read_prompts(path: Path) -> list[Prompt]:
    """For each triple, the system prompt and the whole conversation before the response."""
    return [conversation.prompt(turn) for conversation, turn in read_places(path)]


def _write(rows: Iterator[tuple], schema: pa.Schema, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for part in batched(rows, _ROWS_AT_ONCE):
            writer.write_table(pa.table(list(zip(*part, strict=True)), schema=schema))


def _read(path: Path, columns: Sequence[str]) -> Iterator[tuple]:
    for part in pq.ParquetFile(path).iter_batches(_ROWS_AT_ONCE, columns=columns):
        yield from zip(*(column.to_pylist() for column in part.columns), strict=True)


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
