"""What a metric is given, and what it gives back. Each file of metrics/ has one `Metric`."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from posterior_gan.common.hub import fetch_model
from posterior_gan.evaluation.names import Measure
from posterior_gan.params.schema import Rating
from posterior_gan.text.conversation import Prompt
from posterior_gan.vectors import coverage
from posterior_gan.vectors.table import Vectors

if TYPE_CHECKING:
    from posterior_gan.networks.hardware import Hardware

Columns = Mapping[str, ArrayLike]  # A value for each reply. NaN leaves that reply out.
Total = Callable[[np.ndarray], dict[str, float]]  # From a mask of the replies to their scores.
_TOOLS = ("vectors", "encoder", "judge")


class Item(NamedTuple):
    """What one reply is scored against. Whatever was not given is empty."""

    number: int  # Its place in `Setup.items`.
    dialogue: int
    prompt: Prompt
    references: list[str]
    future: list[str]
    # Each turn's tokens, joined by spaces. The query is the prompt's last three turns.
    query_tokens: list[str]
    reference_tokens: list[str]
    future_tokens: list[str]


@dataclass(frozen=True)
class Setup:
    """The items, and the tools to score with. A tool that is left out turns its metrics off."""

    items: Sequence[Item]
    tokenise: Callable[[str], str]
    stop_words: Container[str] = ()
    vectors: Vectors | None = None
    train_words: Sequence[str] = ()  # Commonest first.
    adversary_words: Sequence[str] = ()
    encoder: str | None = None
    judge: str | None = None
    judged_items: int | None = None  # None is all of them.
    rating: Rating | None = None
    device: str = "auto"
    precision: str = "auto"
    # Where the user chooses each tool, for messages.
    options: Mapping[str, str] = field(default_factory=lambda: {each: each for each in _TOOLS})
    folder: Path | None = None  # For `kept`.

    @cached_property
    def given(self) -> set[str]:
        """The names that a metric's `needs` can be met by."""
        parts = {
            "prompts": any(item.prompt.turns for item in self.items),
            "references": any(item.references for item in self.items),
            "futures": any(item.future for item in self.items),
        }
        return {name for name, value in (vars(self) | parts).items() if value}

    @cached_property
    def words(self) -> list[str]:
        """People's words decide what can be read, since a system's gibberish should score badly."""
        turns = (turn for i in self.items for turn in (*i.query_tokens, *i.reference_tokens))
        return coverage.sample_words(list(turns))

    @cached_property
    def hardware(self) -> "Hardware":
        from posterior_gan.networks.hardware import choose_hardware

        return choose_hardware(self.device, self.precision)

    def readable_by(self, tool: str) -> Path:
        """The folder of the `encoder` or the `judge`, if that model can read the text."""
        name = getattr(self, tool)
        folder = fetch_model(name)
        if fault := coverage.judge_fault(name, folder, self.words):
            raise CannotRead(f"{fault} Set {self.options[tool]} to a model of the text's language.")
        return folder

    def kept(self, name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        """An array that depends only on the items. The pipeline makes it once for all systems."""
        if not self.folder:
            return make()
        if not (file := self.folder / f"{name}.npy").exists():
            np.save(file, make())
        return np.load(file)


class CannotRead(Exception):
    """Raised in a metric's `__init__` to withhold it. The message gives the cause and a remedy."""


class Metric:
    measures: ClassVar[tuple[Measure, ...]]
    needs: ClassVar[tuple[str, ...]] = ()  # prompts, references, futures, or a tool of `Setup`.
    slow: ClassVar[bool] = False  # Then the sweep over temperatures goes without it.

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.signature: dict[str, str] = {}  # Runs that differ here cannot be compared.
        self.withheld: dict[str, str] = {}  # Why one of its measures is not given.

    def score(self, items: Sequence[Item], replies: Sequence[str]) -> Columns:
        """A column with a measure's name is averaged into it. Any other is for `total`."""
        return {}

    def score_rows(self, items: Sequence[Item], rows: Sequence[Sequence[str]]) -> list[Columns]:
        """Several systems' replies, for a metric that can share work between them."""
        return [self.score(items, replies) for replies in rows]

    @staticmethod
    def total(table: pd.DataFrame) -> Total | None:
        """For measures that are not means. None if the table lacks their columns."""
        return None

    def tokens(self, replies: Sequence[str]) -> list[str]:
        return list(map(self.setup.tokenise, replies))


def ngrams(turn: str, size: int) -> list[tuple[str, ...]]:
    words = turn.split()
    return list(zip(*(words[start:] for start in range(size)), strict=False))


def sample(count: int, size: int | None) -> np.ndarray:
    """The places that a slow metric reads. They are the same for every system."""
    return np.sort(np.random.default_rng(0).permutation(count)[:size])


def scattered(values: ArrayLike, places: np.ndarray, count: int) -> np.ndarray:
    """A column that has a sample's values, and NaN elsewhere."""
    column = np.full(count, np.nan)
    column[places] = values
    return column


def occurrences(texts: Sequence[str], size: int, ids: dict[tuple[str, ...], int]) -> np.ndarray:
    """Each n-gram's id, which new ones add to `ids`, and its text: -> [2, n-grams]."""
    pairs = [
        (ids.setdefault(gram, len(ids)), row)
        for row, text in enumerate(texts)
        for gram in ngrams(text, size)
    ]
    return np.array(pairs, int).reshape(-1, 2).T
