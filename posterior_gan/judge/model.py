"""The judge. docs/judge.md says how it was fitted, and how well it agrees with people."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_gan.common.hub import fetch_model, local_model
from posterior_gan.judge.coefficients import Coefficients, affine
from posterior_gan.judge.features import Features, features, likelihoods
from posterior_gan.judge.reader import Reader
from posterior_gan.judge.turns import Turn, read_replies, read_turns
from posterior_gan.networks.hardware import Hardware
from posterior_gan.text.conversation import Conversation, Prompt

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M"
VERSION = 3  # Raise it with any change to the code that changes a score.
_PROMPTS = 64  # Read at once, which bounds the states that are held.


class Judged(NamedTuple):
    """Each is [turns]. Every score is NaN for an empty turn, and one with nothing before it."""

    quality: np.ndarray
    reaction: np.ndarray  # NaN where nobody answered.
    coherence: np.ndarray  # NaN after a quick reading.
    fit: np.ndarray
    cut: np.ndarray  # The turn, the one before it or the system prompt was too long to read whole.
    features: np.ndarray  # [turns, k], for a regression on a user's own labels. Never NaN.


class Judge:
    """A model with no coefficients gives only `coherence`, which is then its `fit`."""

    def __init__(self, name: str, hardware: Hardware, int8: bool = False) -> None:
        """With `int8`, a fitted judge computes in that where it is faster."""
        folder = fetch_model(name)
        self._coefficients = found = Coefficients.find(folder)
        self.fitted = found is not None
        layer = found.layer if found else None
        self._reader = Reader(name, folder, hardware, layer, int8 and self.fitted)
        self.threshold = found.threshold if found else 0.0
        model = name if local_model(name) else f"{name}@{folder.name[:8]}"
        precision = self._reader.precision
        self.signature = f"{model},{precision},v{VERSION}" + (f".{found.digest()}" if found else "")

    def replies(
        self, prompts: Sequence[Prompt], rows: Sequence[Sequence[str]]
    ) -> dict[str, np.ndarray]:
        """Several systems' replies to the same prompts, each run once: -> [rows, prompts]."""
        shape = (len(rows), len(prompts))
        found: dict[str, np.ndarray] = {"quality": np.empty(shape), "coherence": np.empty(shape)}
        found["cut"] = np.empty(shape, bool)
        replies = [each[1:] for each in zip(prompts, *rows, strict=True)]
        for at in range(0, len(prompts) if len(rows) else 0, _PROMPTS):
            part = slice(at, at + _PROMPTS)
            judged = self._judged(read_replies(self._reader, prompts[part], replies[part]))
            for name, values in found.items():
                values[:, part] = getattr(judged, name).reshape(-1, len(rows)).T
        return found

    def turns(
        self,
        conversations: Sequence[Conversation],
        places: Sequence[Sequence[int]],
        quick: bool = False,
    ) -> Judged:
        """An entry for each place of each conversation, in order.

        A `quick` reading takes no probabilities. A model that is not fitted has nothing else.
        """
        quick &= self.fitted
        return self._judged(read_turns(self._reader, conversations, places, quick), quick)

    def _judged(self, turns: Sequence[Turn | None], quick: bool = False) -> Judged:
        read = [turn for turn in turns if turn]
        scored = np.array([turn is not None for turn in turns], bool)

        def spread(values: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
            whole = np.full((len(turns), *values.shape[1:]), otherwise, values.dtype)
            whole[scored] = values
            return whole

        coherence = np.array([likelihoods(turn).coherence for turn in read], float)
        if maps := self._coefficients:
            none = Features(maps.before[:-1, :0].T, maps.after[:-1, :0].T)
            given = features(read) if read else none
            pair = (given.quick, maps.quick) if quick else (given.before, maps.before)
            before, after = (
                affine(*pair).astype(float),
                affine(given.after, maps.after).astype(float),
            )
            quality, reaction = before[:, 0], after[:, 0]
            fit, own = quality + np.nan_to_num(reaction), np.c_[before, np.nan_to_num(after)]
        else:
            quality = reaction = np.full(len(read), np.nan)
            fit, own = coherence, coherence[:, None]
        return Judged(
            spread(quality),
            spread(reaction),
            spread(coherence),
            spread(fit),
            spread(np.array([turn.cut for turn in read], bool), False),
            spread(own.astype(np.float16), 0),
        )
