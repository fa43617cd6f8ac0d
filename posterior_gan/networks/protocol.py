"""What the loops, decoding and the rewards ask of a model, be it an LSTM or a pretrained one.

Every model's ids begin with the markers of text/vocabulary.py, and its own tokens follow. A row
is tokens, with TURN between turns, then END, then PAD. A row that was cut inside a turn has no END.

A pretrained model's rows have two more forms. A prompt begins with START, and is in the model's
chat template already. In a target, the ids of a turn that is read but not learnt are negative.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from posterior_gan.networks.hardware import Hardware
from posterior_gan.text.encoded import EncodedTriples, Sequences

Role = Literal["generator", "forward", "backward"]
# A query is the last three turns. A prompt is all that the model reads of a conversation.
Part = Literal["prompt", "query", "response", "future"]


class Cuts(NamedTuple):
    """How many of a split's responses, and of their prompts, are longer than a model takes."""

    responses: int
    cut_responses: int
    cut_prompts: int


class Codec(ABC):
    """Turns text into one model's ids, within its limits, and its ids back into text."""

    streams = False  # Whether more ids only ever add to the end of the text.

    @abstractmethod
    def encode(self, turns: Sequence[str], part: Part, system: str = "") -> list[int]:
        """One row. A model that can take a `system` message reads it before a prompt."""

    @abstractmethod
    def decode(self, ids: Iterable[int]) -> str:
        """Readable text, without any marker."""

    @abstractmethod
    def read(self, path: Path, part: Part) -> Sequences:
        """`encode` for a whole file of triples."""

    @abstractmethod
    def cuts(self, path: Path) -> Cuts:
        """In this model's own tokens."""

    def read_triples(self, path: Path) -> EncodedTriples:
        query, response = self.read(path, "query"), self.read(path, "response")
        return EncodedTriples.read(path, query, response, self.read(path, "future"))

    def read_examples(self, path: Path) -> EncodedTriples:
        """What the generator is pretrained on: each `response` given its `prompt`."""
        return self.read_triples(path)


class Memory(Protocol):
    """Encoded sources."""

    def select(self, rows: Tensor) -> "Memory": ...


class Decoder(Protocol):
    """Rows that are being written, a token at a time."""

    drop_every: int  # Steps between looks at which rows have finished. 0 is never.
    drop_at: float  # The share of finished rows from which leaving them out pays.

    def logits(self) -> Tensor:
        """Of each row's next token: -> [rows, vocabulary]. Of the markers, only END can come."""

    def append(self, tokens: Tensor) -> None:
        """[rows]. It follows each call of `logits`."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows alone."""

    def reorder(self, rows: Tensor) -> None:
        """Make each row a copy of another one of the same source."""


class Placed(nn.Module):
    """A module that knows its device and precision.

    Dropout is an argument, never `train()` or `eval()`: the policy gradient needs a backward pass
    without dropout, and cuDNN refuses one in eval mode.
    """

    use_bfloat16 = False

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def place(self, hardware: Hardware) -> None:
        self.to(hardware.device)
        self.use_bfloat16 = hardware.bfloat16

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.use_bfloat16)


class Network(Placed, ABC):
    """p(target | source): the generator, and both of Posterior-GAN's discriminators."""

    vocabulary_size: int  # Markers included.
    width: int  # For a small network that is to be its opponent.
    tokens_at_once: int  # How much of a large job to take in one batch.
    reads_end = True  # Whether `encode` needs the END of a source that was cut.
    pads = True  # Whether a batch costs as much as if each row were its longest.

    @abstractmethod
    def encode(self, source: Tensor, dropout: bool = False) -> Memory:
        """`source` is [batch, tokens], and each row has its END."""

    @abstractmethod
    def log_probs(
        self, memory: Any, target: Tensor, temperature: float | None = None, dropout: bool = False
    ) -> Tensor:
        """log p(token | source, earlier tokens), and 0 at padding: [rows, tokens] -> the same.

        `target` may hold several consecutive rows for each source. With a `temperature`, this is
        the distribution that decoding samples from, which never gives a marker other than END.
        """

    def log_probs_and_states(
        self, memory: Any, target: Tensor, temperature: float
    ) -> tuple[Tensor, Tensor]:
        """`log_probs`, and from the same pass each token's state: [rows, tokens, width]."""
        raise NotImplementedError("Only a pretrained model's states are read.")

    @abstractmethod
    def start_decoding(self, memory: Any, rows: int, prefix: Tensor | None = None) -> Decoder:
        """Begin `rows` targets, as many for each source, after `prefix` [rows, tokens] if given."""
