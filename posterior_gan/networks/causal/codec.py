"""Text to a pretrained model's tokens and back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from posterior_gan.common.errors import UserError
from posterior_gan.networks.card import Card
from posterior_gan.networks.causal import limits
from posterior_gan.networks.causal.template import Template
from posterior_gan.networks.protocol import Codec, Cuts, Part
from posterior_gan.text.conversation import USER, Conversation, Prompt
from posterior_gan.text.encoded import EncodedTriples, Sequences, read_column
from posterior_gan.text.masking import mask
from posterior_gan.text.triples import has_assistant, read_places
from posterior_gan.text.vocabulary import END, MARKERS, START, TURN

FIRST = len(MARKERS)  # Our id of the model's token 0. Its own markers are tokens like any other.
_READ_AT_LEAST = 2048  # Tokens of a conversation in replying, however short those of training.
_SHORTEST_PIECE = 128  # The tokens that a piece of a long conversation has beyond its prompt.

Turns = list[list[int]]


class TokenCodec(Codec):
    streams = True

    def __init__(self, template: Template, card: Card, context: int, train: Path | None) -> None:
        """A limit of 0 on the card is set from the triples in `train`."""
        self.template = template
        self._split = cache(partial(_Split, tokenise=self._tokens))
        self._between = max(map(len, template.after.values()))
        # Each of a query's and a future's turns brings its own part of the template.
        around = len(template.frame([[], []], USER))
        room = context - around - 4 * self._between
        if train and not (card.max_query and card.max_response):
            split = self._split(train)
            system = int(split.systems.max())
            card = limits.following_corpus(
                card, split.histories, split.responses, room - system, has_assistant(train)
            )
        self.card, self._room = card, context - around - card.max_response
        if card.max_query + max(card.max_response, card.max_future) > room:
            raise UserError(
                f"{card.shape.name} reads {context} tokens at once, too few for a query of "  # type: ignore[union-attr]
                f"{card.max_query}, a response of {card.max_response} and a future of "
                f"{card.max_future}. Lower those limits, which are under {card.preset}.triples."
            )

    def encode(self, turns: Sequence[str], part: Part, system: str = "") -> list[int]:
        if self.card.tokeniser.mask:
            turns, system = list(map(mask, turns)), mask(system)
        turns = list(filter(str.strip, turns))
        if part == "prompt":
            return self._prompt(Prompt(turns, system), self._in_replying)
        return self._row(self._tokens(turns), part)

    def decode(self, ids: Iterable[int]) -> str:
        tokens = [each - FIRST for each in ids if each >= FIRST]
        return self.template.tokeniser.decode(tokens, clean_up_tokenization_spaces=False).strip()

    def read(self, path: Path, part: Part) -> Sequences:
        if part == "prompt":
            return self._prompts(self._split(path), self._in_replying)
        rows = read_column(path, f"{part}_text").to_pylist()
        rows = [[row] for row in rows] if part == "response" else rows
        distinct = list(dict.fromkeys(chain.from_iterable(rows)))
        tokens = dict(zip(distinct, self._tokens(distinct), strict=True))
        return Sequences.of(self._row([tokens[turn] for turn in row], part) for row in rows)

    def read_triples(self, path: Path) -> EncodedTriples:
        prompts = self._prompts(self._split(path), self.card.max_query)
        return replace(super().read_triples(path), prompts=prompts)

    def read_examples(self, path: Path) -> EncodedTriples:
        """Whole conversations: one prompt, then every later turn, of which responses are learnt."""
        split = self._split(path)
        firsts, targets = zip(*self._pieces(split), strict=True)
        return EncodedTriples(
            read_column(path, "dialogue").to_numpy()[list(firsts)],
            self._prompts(split, self.card.max_query, firsts),
            Sequences.of(targets),
            Sequences.of([] for _ in firsts),
        )

    def cuts(self, path: Path) -> Cuts:
        split = self._split(path)
        return Cuts(
            len(split.places),
            int((split.responses > self.card.max_response).sum()),
            int((split.histories > self.card.max_query).sum()),
        )

    @property
    def _in_replying(self) -> int:
        return max(self.card.max_query, _READ_AT_LEAST)

    def _prompt(self, prompt: Prompt, limit: int) -> list[int]:
        """In the template, with as many last turns as fit whole, or else the end of the last."""
        *turns, system = self._tokens([*prompt.turns, prompt.system])
        room = self._room - (len(system) + self._between) * bool(system)
        if room < min(limit, _SHORTEST_PIECE, self._room):
            raise UserError("The system message leaves no room for the conversation. Shorten it.")
        sizes = list(accumulate(map(len, reversed(turns))))
        count = sum(size <= min(limit, room - at * self._between) for at, size in enumerate(sizes))
        if count or not turns:
            kept = prompt.turns[len(turns) - count :]
        else:
            kept = [self.decode(turns[-1][-min(limit, room) :])]
        ids = self.template.render(Prompt(kept, prompt.system))
        return [START, *(token + FIRST for token in ids), END]

    def _prompts(self, split: "_Split", limit: int, rows: Sequence[int] = ()) -> Sequences:
        rows = list(rows or range(len(split.places)))

        def prompt(row: int) -> list[int]:
            conversation, place = split.places[rows[row]]
            return self._prompt(conversation.prompt(place), limit)

        prompt(int(split.systems[rows].argmax()))  # Now, if a system prompt is to be refused.
        turns = np.array([place for _, place in split.places])
        lengths = np.minimum(split.histories + turns * self._between, limit) + split.systems
        return _Lazy(lengths[rows] + self._between, prompt)

    def _pieces(self, split: "_Split") -> Iterator[tuple[int, list[int]]]:
        """Runs of a conversation's triples: the first one's row, and the ids from there on."""
        card, first, target, size = self.card, 0, list[int](), 0
        most = card.max_query + max(card.max_query // 2, _SHORTEST_PIECE)
        for row, (conversation, place) in enumerate(split.places):
            (known, start), last = split.places[first], split.places[row - 1][1]
            goes_on = self.template.chains and target[-1:] == [END] and conversation is known
            goes_on = goes_on and last < place and _alternates(conversation, start, last, place)
            between = conversation.messages[last + 1 : place] if goes_on else []
            context = [split.tokens[each.content] for each in between]
            size += sum(len(turn) + self._between for turn in context)
            if goes_on and size <= min(most, self._room - int(split.systems[row])):
                target[-1:] = [TURN, *(-each for turn in context for each in (*turn, TURN))]
            else:
                if target:
                    yield first, target
                first, target = row, []
                size = min(int(split.histories[row]) + place * self._between, card.max_query)
            response = split.tokens[conversation.messages[place].content]
            target += _first([response], card.max_response)
            size += len(response) + self._between
        yield first, target

    def _row(self, turns: Turns, part: Part) -> list[int]:
        if part == "query":
            return _last(turns, self.card.max_query)
        if part == "response":
            return _first(turns or [[]], self.card.max_response)
        return _first(turns, self.card.max_future)

    def _tokens(self, texts: list[str]) -> Turns:
        # In parts, since the tokeniser keeps far more than the ids.
        parts = (self.template.tokens(texts[at : at + 5000]) for at in range(0, len(texts), 5000))
        return [[token + FIRST for token in turn] for turn in chain.from_iterable(parts)]


class _Split:
    """A file of triples, and for each the tokens in its system prompt, history and response."""

    def __init__(self, path: Path, tokenise: Callable[[list[str]], Turns]) -> None:
        self.places = read_places(path)
        conversations = {id(each): each for each, _ in self.places}
        texts = list(
            {text for each in conversations.values() for text in (each.system, *each.turns)}
        )
        self.tokens = dict(zip(texts, tokenise(texts), strict=True))
        ends = {
            key: [0, *accumulate(len(self.tokens[turn]) for turn in each.turns)]
            for key, each in conversations.items()
        }
        self.systems = np.array([len(self.tokens[each.system]) for each, _ in self.places])
        self.histories = np.array([ends[id(each)][at] for each, at in self.places])
        self.responses = np.array([ends[id(each)][at + 1] for each, at in self.places])
        self.responses -= self.histories


class _Lazy(Sequences):
    """Rows that are made when asked for, since each prompt repeats the one before.

    The lengths are estimates, which serve to sort and to size batches.
    """

    def __init__(self, lengths: np.ndarray, row: Callable[[int], list[int]]) -> None:
        self.lengths, self._row = lengths, row

    def padded(self, rows: np.ndarray) -> np.ndarray:
        return Sequences.of(map(self._row, rows)).padded(np.arange(len(rows)))


def _alternates(conversation: Conversation, start: int, last: int, place: int) -> bool:
    """Whether the messages after `last`, up to `place`, take turns with the one at `start`."""
    later = range(last + 1, place + 1)
    return all(conversation.same_side(start, at) == ((at - start) % 2 == 0) for at in later)


def _last(turns: Turns, limit: int) -> list[int]:
    """As many of the last turns as fit whole, or else the end of the last one."""
    ids = [*turns[-1][-limit:], END] if turns else [END]
    limit -= len(ids) - 1
    for turn in reversed(turns[:-1]):
        if (limit := limit - len(turn)) < 0:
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
