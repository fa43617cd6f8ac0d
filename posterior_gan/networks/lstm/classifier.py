"""Adver-REGS's hierarchical classifier: is this response human?"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from posterior_gan.networks.hardware import dynamic_shapes
from posterior_gan.networks.lstm.layers import (
    State,
    after_start,
    at_place,
    run_lstm,
    without_padding,
)
from posterior_gan.networks.protocol import Placed
from posterior_gan.params.schema import TURNS
from posterior_gan.text.vocabulary import PAD, TURN


class Classifier(Placed):
    """One LSTM reads the words of each turn, and another reads the turns."""

    def __init__(self, width: int, vocabulary_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.words = nn.LSTM(width, width, batch_first=True)
        self.turns = nn.LSTMCell(width, width)
        self.classes = nn.Linear(width, 2)

    def encode(self, query: Tensor) -> State:
        """The upper LSTM's state after the query's turns: [batch, words] -> two [batch, width]."""
        turns = split_turns(query)
        lengths = (turns != PAD).sum(2)
        with self.autocast():
            states = self._read(turns.flatten(0, 1))
            vectors = at_place(states, (lengths.flatten() - 1).clamp_min(0))
            output = cell = torch.zeros_like(vectors[: len(query)])
            for turn, vector in enumerate(vectors.view(len(query), TURNS, -1).unbind(1)):
                present = lengths[:, turn, None] > 0
                new_output, new_cell = self.turns(vector, (output, cell))
                output, cell = new_output.where(present, output), new_cell.where(present, cell)
        return output, cell

    def prefix_log_odds(self, query: State, response: Tensor) -> Tensor:
        """Log-odds of human for the first 0, 1, ... words: [rows, words] -> [rows, words + 1].

        `response` may hold several consecutive rows for each query.
        """
        with self.autocast():
            states = self._read(after_start(response))
            return self._log_odds(query, states.flatten(0, 1)).view(len(response), -1)

    def log_odds(self, query: State, response: Tensor) -> Tensor:
        """Log-odds of human for each whole response: [rows, words] -> [rows]."""
        with self.autocast():
            states = self._read(after_start(response))
            return self._log_odds(query, at_place(states, (response != PAD).sum(1)))

    def _read(self, words: Tensor) -> Tensor:
        """The lower LSTM's states: [rows, words] -> [rows, words, width]."""
        return without_padding(words, lambda _, part: run_lstm(self.words, self.embedding(part))[0])

    def _log_odds(self, query: State, vectors: Tensor) -> Tensor:
        output, cell = (part.repeat_interleave(len(vectors) // len(part), 0) for part in query)
        machine, human = self.classes(self.turns(vectors, (output, cell))[0]).float().unbind(1)
        return human - machine


def cross_entropy(human: Tensor, machine: Tensor) -> Tensor:
    """From the log-odds of a true and of a generated response: two of [batch] -> [batch]."""
    return (functional.softplus(-human) + functional.softplus(machine)) / 2


def split_turns(query: Tensor) -> Tensor:
    """One row for each turn, with the marker that ends it: [batch, words] -> [batch, 3, words]."""
    batch, words = query.shape
    places = torch.arange(words, device=query.device)
    opens = after_start(query[:, :-1]) == TURN
    within = places - (opens * places).cummax(1).values
    turns = query.new_full((batch, TURNS * words), PAD)
    turns = turns.scatter(1, opens.cumsum(1) * words + within, query).view(batch, TURNS, words)
    return turns[:, :, : int((turns != PAD).sum(2).max())] if dynamic_shapes(query) else turns
