"""Posterior-GAN's forward reward, and the judge, as reward functions for TRL's trainers."""

import os
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from posterior_gan.common.errors import UserError
from posterior_gan.judge.best_of import fitted_judge
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.generation import total_nll
from posterior_gan.networks.hardware import choose_hardware
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.messages import Chat, as_prompt, as_turns


def future_reward(
    model: str | os.PathLike[str], device: str = "auto", precision: str = "auto"
) -> Callable[..., list[float | None]]:
    """A function that pays each completion the mean log p(token) of the turns that followed.

    `model` is a causal model on Hugging Face or in a folder, or a forward discriminator. It reads
    the completion and the data set's `future` column, a list of turns, and never the prompt.
    Without a future the reward is None, which TRL leaves out.
    """
    hardware = choose_hardware(device, precision)
    forward = TrainedModel.open(os.fspath(model), hardware, role="forward")

    def future_reward(
        completions: Sequence[Chat],
        future: Sequence[Chat | None] | None = None,
        **_: Any,
    ) -> list[float | None]:
        if future is None:
            raise UserError("The data set needs a `future` column: the turns after each reply.")
        encode = forward.codec.encode
        replies = Sequences.of(encode([" ".join(as_turns(c))], "response") for c in completions)
        futures = Sequences.of(encode(as_turns(turns or []), "future") for turns in future)
        rewards: list[float | None] = [None] * len(completions)
        if len(rows := np.flatnonzero(futures.lengths)):
            totals = total_nll(forward.network, replies.subset(rows), futures.subset(rows))
            for row, total in zip(rows, totals, strict=True):
                rewards[row] = float(-total / futures.lengths[row])
        return rewards

    return future_reward


def quality_reward(
    judge: str | None = None, device: str = "auto", precision: str = "auto"
) -> Callable[..., list[float]]:
    """A function that pays each completion its `quality` as a reply to its prompt."""
    model = fitted_judge(judge, choose_hardware(device, precision))

    def quality_reward(
        prompts: Sequence[Chat], completions: Sequence[Chat], **_: Any
    ) -> list[float]:
        rewards: list[float] = []
        pairs = zip(map(as_prompt, prompts), completions, strict=True)
        for prompt, group in groupby(pairs, lambda pair: pair[0]):  # Each prompt is read once.
            rows = [["\n".join(as_turns(completion))] for _, completion in group]
            rewards += model.replies([prompt], rows)["quality"][:, 0].tolist()
        return rewards

    return quality_reward
