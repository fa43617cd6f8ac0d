"""The numbers that the regressions read: a few named ones, and the model's states."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_gan.judge.coherence import coherence, gains, repeated, surprises
from posterior_gan.judge.turns import Turn
from posterior_gan.params.schema import TURNS

_FLOOR = -10.0  # On a log-probability, so that one rare word does not decide a mean.


class Likelihoods(NamedTuple):
    """These take all the model's layers, and a second pass over the reply alone."""

    coherence: float
    bounded_coherence: float
    gain: float
    opening_gain: float
    gained: float
    lost: float
    log_prob: float
    least_log_prob: float
    log_prob_alone: float
    surprise: float
    ending: float  # The log-probability of the line end.
    ending_alone: float


class Wording(NamedTuple):
    log_length: float
    asks: bool
    was_asked: bool
    asks_back: bool
    finished: bool
    # Shares of the tokens that repeat the reply itself, the last turn, and its side's earlier ones.
    loop: float
    echo: float
    again: float


NAMED = (*Likelihoods._fields, *Wording._fields)


class Features(NamedTuple):
    """Each is [turns, features]."""

    before: np.ndarray  # The named ones, and then the reply's states.
    after: np.ndarray  # The states of the answer to it. A row is NaN where nobody answered.

    @property
    def quick(self) -> np.ndarray:
        """`before` without the likelihoods, which are NaN after a quick reading."""
        return self.before[:, len(Likelihoods._fields) :]


def features(turns: Sequence[Turn]) -> Features:
    before = [np.r_[likelihoods(t), wording(t), t.in_context.states.ravel()] for t in turns]
    after = [
        turn.answer.states if turn.answer else np.full_like(turn.in_context.states, np.nan)
        for turn in turns
    ]
    return Features(
        np.array(before, np.float32), np.array(after, np.float32).reshape(len(turns), -1)
    )


def likelihoods(turn: Turn) -> Likelihoods:
    in_context, alone = turn.in_context.log_probs, turn.alone
    if alone is None:
        return Likelihoods._make(np.nan for _ in Likelihoods._fields)
    gain = gains(in_context, alone, repeated(turn.before[-TURNS:], turn.line))
    value, root = coherence(gain, surprises(in_context)), np.sqrt(len(gain))
    return Likelihoods(
        coherence=value,
        bounded_coherence=np.tanh(value / 2),
        gain=gain.mean(),
        opening_gain=gain[:3].mean(),
        gained=np.maximum(gain, 0).sum() / root,
        lost=np.minimum(gain, 0).sum() / root,
        log_prob=np.maximum(in_context, _FLOOR).mean(),
        least_log_prob=max(in_context.min(), 1.5 * _FLOOR),
        log_prob_alone=np.maximum(alone, _FLOOR).mean(),
        surprise=surprises(np.maximum(in_context, _FLOOR)).mean(),
        ending=max(in_context[-1], _FLOOR),
        ending_alone=max(alone[-1], _FLOOR),
    )


def wording(turn: Turn) -> Wording:
    line, loop = turn.line, repeated([], turn.line)
    asks, was_asked = "?" in line.text, "?" in turn.before[-1].text
    return Wording(
        log_length=np.log(len(line.ids)),
        asks=asks,
        was_asked=was_asked,
        asks_back=asks and was_asked,
        finished=line.text.rstrip().endswith(tuple('.!?")')),
        loop=loop.mean(),
        echo=(repeated(turn.before[-1:], line) & ~loop).mean(),
        again=(repeated(turn.before[-2::-2], line) & ~loop).mean(),
    )
