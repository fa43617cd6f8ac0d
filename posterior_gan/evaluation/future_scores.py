"""What the pretrained discriminators make of given responses."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from posterior_gan.adversarial.maths import row_means
from posterior_gan.adversarial.rewards.posterior import backward_reward, forward_reward
from posterior_gan.adversarial.rewards.posterior_plus import clipped_evidence
from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json
from posterior_gan.networks.card import CARD
from posterior_gan.networks.decoding import sample
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.hardware import CPU, Hardware
from posterior_gan.networks.protocol import Network
from posterior_gan.networks.rows import ended, in_batches, nll, to_tensor
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END, PAD, UNKNOWN

_CAP, _CLIP = 12.0, 3.0
_BACKGROUND = 8
_MAX_UNKNOWN = 1 / 3


class Discriminators:
    def __init__(self, forward: TrainedModel, backward: TrainedModel) -> None:
        self._forward, self._backward = forward.network, backward.network
        self._codec, self._card = forward.codec, forward.card

    @classmethod
    def load(cls, folder: Path, hardware: Hardware = CPU) -> Self:
        forward, backward = (
            TrainedModel.load(folder / role, hardware) for role in ("forward", "backward")
        )
        files = [read_json(folder / role / CARD)["sha256"] for role in ("forward", "backward")]
        if len({each.get("vocabulary.json") for each in files}) > 1:
            raise UserError(f"The discriminators in {folder} are of different runs. `dvc repro`.")
        return cls(forward, backward)

    @torch.no_grad()
    def raw(self, responses: Sequence[str], futures: Sequence[Sequence[str]]) -> np.ndarray:
        """R1 and the mean of R2 for each pair: -> [pairs, 2]."""
        said, later = self._encode(responses, futures)
        scores = np.zeros((len(responses), 2))
        for rows in in_batches(said.lengths + later.lengths, self._forward):
            response, future = (
                to_tensor(each, rows, self._forward.device) for each in (said, later)
            )
            r1 = forward_reward(self._forward, response, future, _CAP)
            r2 = row_means(backward_reward(self._backward, response, future, _CAP), response != PAD)
            scores[rows] = torch.stack([r1, r2], 1).cpu().numpy()
        return scores

    @torch.no_grad()
    def comparable(self, responses: Sequence[str], futures: Sequence[Sequence[str]]) -> np.ndarray:
        """Forward and backward scores in nats a word, 0 for an unrelated pair: -> [pairs, 2].

        Raw R1 mostly says how hard the future is. Here each pair is set against the same few
        unrelated responses and futures, so a score depends on nothing else in the file.
        A pair with too many unknown words on either side gets NaN.
        """
        said, later = self._encode(responses, futures)
        other_responses, other_futures = self._background
        scores = np.full((len(responses), 2), np.nan)
        readable = np.flatnonzero(self._readable(said) & self._readable(later))
        for batch in in_batches((said.lengths + later.lengths)[readable], self._forward):
            rows = readable[batch]
            response, future = (
                to_tensor(each, rows, self._forward.device) for each in (said, later)
            )
            gain = _evidence(self._forward, response, other_responses, future)
            evidence = _evidence(self._backward, future, other_futures, response)
            backward = row_means(clipped_evidence(evidence, response, _CLIP), response != PAD)
            both = [row_means(gain, future != PAD), backward]
            scores[rows] = torch.stack(both, 1).cpu().numpy()
        return scores

    def _readable(self, texts: Sequences) -> np.ndarray:
        """Whether few enough of each text's words are unknown. Punctuation is known in any text."""
        is_word = cache(lambda token: any(map(str.isalnum, self._codec.decode([token]))))

        def readable(ids: list[int]) -> bool:
            unknown, known = ids.count(UNKNOWN), sum(map(is_word, ids))
            return bool(set(ids) - {END}) and unknown <= _MAX_UNKNOWN * (unknown + known)

        rows = np.split(texts.ids, texts.lengths.cumsum())[:-1]
        return np.array([readable(row.tolist()) for row in rows], bool)

    def _encode(
        self, responses: Sequence[str], futures: Sequence[Sequence[str]]
    ) -> tuple[Sequences, Sequences]:
        encode = self._codec.encode
        said = Sequences.of(encode([each], "response") for each in responses)
        return said, Sequences.of(encode(each, "future") for each in futures)

    @cached_property
    def _background(self) -> tuple[Tensor, Tensor]:
        """Typical responses and futures, which the two networks sample from each other.

        A model folder holds no text of its corpus to take them from.
        """
        random, device = torch.Generator().manual_seed(0), self._forward.device

        def write(network: Network, source: Tensor, limit: int) -> Tensor:
            noise = torch.rand(_BACKGROUND, limit, generator=random).to(device)
            return ended(sample(network, network.encode(source), noise))

        futures = torch.full((_BACKGROUND, 1), END, device=device)
        for _ in range(3):
            responses = write(self._backward, futures, self._card.max_response)
            futures = write(self._forward, responses, self._card.max_future)
        return responses, futures


def _evidence(network: Network, source: Tensor, unrelated: Tensor, target: Tensor) -> Tensor:
    """How much likelier each word is after `source` than after `unrelated`: -> [rows, words].

    None for an unknown word. Any strange source makes one likelier, whatever word it stands for.
    """
    usual = torch.stack([nll(network, other[None], target) for other in unrelated]).mean(0)
    return (usual - nll(network, source, target)) * (target != UNKNOWN)
