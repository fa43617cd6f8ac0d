"""The numbers that the regressions read: a few named ones, and the model's states."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from posterior_gan.judge.coherence import coherence, gains, repeated, surprises
from posterior_gan.judge.sentences import Encoder
from posterior_gan.judge.turns import Turn
from posterior_gan.params.schema import TURNS

Meanings = Mapping[str, np.ndarray]  # By a line's text: [sentences, width].


class Features(NamedTuple):
    """Each is [turns, features]."""

    before: np.ndarray  # The reply, and what came before it.
    after: np.ndarray  # The answer to it. A row is NaN where nobody answered.


def coherence_of(turn: Turn) -> float:
    return coherence(_gains(turn), surprises(turn.in_context.log_probs))


def features(turns: Sequence[Turn], encoder: Encoder) -> Features:
    lines = (line for turn in turns for line in (*turn.before, turn.line, *(turn.answer or ())[:1]))
    meanings = encoder.embed(line.text for line in lines)
    before, after = [], []
    for turn in turns:
        before.append(np.r_[_of_reply(turn, meanings), turn.in_context.states[:, [1, 3]].ravel()])
        line, reading = turn.answer or (turn.line, turn.in_context)
        found = np.r_[reading.states[:, [1, 3]].ravel(), meanings[line.text].mean(0)]
        after.append(found if turn.answer else np.full_like(found, np.nan))
    return Features(np.array(before, np.float32), np.array(after, np.float32))


def _gains(turn: Turn) -> np.ndarray:
    again = repeated(turn.before[-TURNS:], turn.line)
    return gains(turn.in_context.log_probs, turn.alone.log_probs, again)


def _of_reply(turn: Turn, meanings: Meanings) -> list[float]:
    return [
        coherence_of(turn),
        _gains(turn).mean(),
        turn.in_context.log_probs.mean(),
        repeated(turn.before, turn.line).mean(),
        np.log(len(turn.line.ids)),
        (meanings[turn.line.text] @ meanings[turn.before[-1].text].T).max(),
    ]
