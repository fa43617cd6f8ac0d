"""Text to a pretrained model's tokens and back."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from posterior_gan.common.errors import UserError
from posterior_gan.common.progress import say
from posterior_gan.networks.card import Card
from posterior_gan.networks.causal.template import Template
from posterior_gan.networks.protocol import Codec, Part
from posterior_gan.text.encoded import EncodedTriples, Sequences, read_column
from posterior_gan.text.masking import mask
from posterior_gan.text.vocabulary import END, MARKERS, START, TURN

FIRST = len(MARKERS)  # Our id of the model's token 0. Its own markers are tokens like any other.
WINDOW = 192  # The most tokens of a dialogue that are learnt in one piece, query included.
_LONGEST_PROMPT = 2048  # Attention's cost grows with the square.

Turns = list[list[int]]


class TokenCodec(Codec):
    streams = True

    def __init__(self, template: Template, card: Card, context: int) -> None:
        self.template, self._card, self._context = template, card, context
        self._between = max(map(len, template.after.values()))
        self._around = len(template.prompt([[], []], "user", []))
        self._room = min(context - self._around - card.max_response, _LONGEST_PROMPT)
        # Each of a query's and a future's turns brings its own part of the template.
        needed = card.max_query + max(card.max_response, card.max_future)
        if needed + self._around + 4 * self._between > context:
            raise UserError(
                f"{card.shape.name} reads {context} tokens at once, too few for a query of "  # type: ignore[union-attr]
                f"{card.max_query}, a response of {card.max_response} and a future of "
                f"{card.max_future}. Lower those limits, which are under lm.triples."
            )

    def encode(self, turns: Sequence[str], part: Part, system: str = "") -> list[int]:
        texts = [mask(turn) if self._card.tokeniser.mask else turn for turn in turns]
        *tokens, instruction = self._tokens([*filter(str.strip, texts), system])
        if not instruction:
            return self._row(tokens, part)
        if not self.template.takes_system:
            raise UserError(f"The chat template of {self._card.name} takes no system message.")
        if (room := self._room - len(instruction) - self._between) < self._card.max_query:
            raise UserError("The system message leaves no room for the conversation. Shorten it.")
        return [*instruction, START, *_last(tokens, room, self._between)]

    def decode(self, ids: Iterable[int]) -> str:
        tokens = [each - FIRST for each in ids if each >= FIRST]
        return self.template.tokeniser.decode(tokens, clean_up_tokenization_spaces=False).strip()

    def read(self, path: Path, part: Part) -> Sequences:
        column = self._column(path, "query" if part == "prompt" else part)
        return Sequences.of(self._row(turns, part) for turns in column)

    def read_examples(self, path: Path) -> EncodedTriples:
        """Whole dialogues: one query, then every later turn as its target."""
        numbers, places = (read_column(path, name).to_pylist() for name in ("dialogue", "turn"))
        queries, responses = self._column(path, "query"), self._column(path, "response")
        turns = {id(turn): len(turn) for turn in chain(*queries, *responses)}
        if too_long := sum(length > self._context for length in turns.values()):
            say(
                f"{too_long} turn(s) are longer than the model's context of {self._context} "
                "tokens. Like all long turns they are cut, and learnt with no end."
            )
        room = min(WINDOW, self._room + self._card.max_response - self._card.max_query)
        room = max(room - 2 * self._between, self._card.max_response)
        sources = [self._row(query, "query") for query in queries]
        sizes = [
            len(source) + len(turns[0]) for source, turns in zip(sources, responses, strict=True)
        ]
        steps = np.diff(places, prepend=0) * (np.diff(numbers, prepend=-1) == 0)
        found = list(_windows(steps.tolist(), sizes, queries, responses, room, self._between))
        return EncodedTriples(
            np.array([numbers[first] for first, _ in found]),
            Sequences.of(sources[first] for first, _ in found),
            Sequences.of(_first(target, room) for _, target in found),
            Sequences.of([] for _ in found),
        )

    def _row(self, turns: Turns, part: Part) -> list[int]:
        if part == "prompt":
            return _last(turns, self._room, self._between)
        if part == "query":
            return _last(turns, self._card.max_query)
        if part == "response":
            return _first(turns or [[]], self._card.max_response)
        return _first(turns, self._card.max_future)

    def _column(self, path: Path, part: str) -> list[Turns]:
        rows = read_column(path, f"{part}_text").to_pylist()
        rows = [[row] for row in rows] if part == "response" else rows
        distinct = list(dict.fromkeys(chain.from_iterable(rows)))
        tokens = dict(zip(distinct, self._tokens(distinct), strict=True))
        return [[tokens[turn] for turn in row] for row in rows]

    def _tokens(self, texts: list[str]) -> Turns:
        # In parts, since the tokeniser keeps far more than the ids.
        parts = (self.template.tokens(texts[at : at + 5000]) for at in range(0, len(texts), 5000))
        return [[token + FIRST for token in turn] for turn in chain.from_iterable(parts)]


def _last(turns: Turns, limit: int, between: int = 0) -> list[int]:
    """As many of the last turns as fit whole, or else the end of the last one."""
    ids = [*turns[-1][-limit:], END] if turns else [END]
    limit -= len(ids) - 1
    for turn in reversed(turns[:-1]):
        if (limit := limit - len(turn) - between) < 0:
            break
        ids = [*turn, TURN, *ids]
    return ids


def _first(turns: Turns, limit: int) -> list[int]:
    """The first `limit` tokens, with END only if a turn ends there."""
    ids: list[int] = []
    for turn in turns:
        if len(turn) > limit > 0:
            return ids + turn[:limit]
        if len(turn) > limit:
            break
        ids += [*turn, TURN]
        limit -= len(turn)
    return [*ids[:-1], END] if ids else []


def _windows(
    steps: list[int],
    sizes: list[int],
    queries: list[Turns],
    responses: list[Turns],
    room: int,
    between: int,
) -> Iterator[tuple[int, Turns]]:
    """Runs of a dialogue's triples, as the first one's row and the turns from its response on.

    `steps` has how many turns each triple is past the one before, and `sizes` its tokens alone.
    The turns alternate, from the assistant's. A turn that is no response is always the user's.
    """
    first, target, size = 0, list(responses[0]), sizes[0]
    for row, step in enumerate(steps[1:], 1):
        more = [*queries[row][-1:], *responses[row]][-step:]
        size += sum(len(turn) + between for turn in more)
        if size <= room and (step == 1 or (step == 2 and len(target) % 2)):
            target += more
        else:
            yield first, target
            first, target, size = row, list(responses[row]), sizes[row]
    yield first, target
