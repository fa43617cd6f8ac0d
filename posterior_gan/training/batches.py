"""Which triples each step trains on. A batch follows from the seed and the step alone."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from posterior_gan.common.files import value_digest
from posterior_gan.networks.rows import to_tensor
from posterior_gan.text.encoded import EncodedTriples, OtherDialogues
from posterior_gan.training import distributed

_POOL = 64  # Batches sorted together by length. More means less padding and less mixing.


def derive_seed(*key: object) -> int:
    return int(value_digest(key), 16) // 2


def seed_torch(*key: object) -> None:
    """Reseed for one step, so that a resumed run needs no stored random state."""
    seed = derive_seed(*key, distributed.rank())
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


class Batch:
    """Padded ids, each [batch, words], made when first asked for."""

    def __init__(
        self, triples: EncodedTriples, rows: np.ndarray, others: np.ndarray, device: torch.device
    ) -> None:
        self.triples, self.rows, self.others, self.device = triples, rows, others, device

    @cached_property
    def prompt(self) -> Tensor:
        """What the generator reads: the query, or the system prompt and the whole conversation."""
        prompts = self.triples.prompts
        return to_tensor(prompts, self.rows, self.device) if prompts else self.query

    @cached_property
    def query(self) -> Tensor:
        return to_tensor(self.triples.query, self.rows, self.device)

    @cached_property
    def response(self) -> Tensor:
        return to_tensor(self.triples.response, self.rows, self.device)

    @cached_property
    def future(self) -> Tensor:
        return to_tensor(self.triples.future, self.rows, self.device)

    @cached_property
    def other_future(self) -> Tensor:
        """For each triple, the future of another dialogue."""
        return to_tensor(self.triples.future, self.others, self.device)

    def text(self, part: str) -> list[Any]:
        """Each triple's `query`, `response` or `future`, whole and as written."""
        assert self.triples.text
        return self.triples.text(part).take(self.rows).to_pylist()

    def mismatched(self) -> "Batch":
        """For each triple, one of another dialogue."""
        return Batch(self.triples, self.others, self.rows, self.device)


class Batches:
    """Endless epochs of batches, in which the column `alike` is of like length.

    That column should be one that the network reads. Batches of like targets put every END in the
    same place, and give a worse model for the same number of steps.

    An epoch has every whole response, and a new `cut_share` of those that were cut. These never
    end, so where they are many, they teach a small model to loop until the limit.
    """

    def __init__(
        self,
        triples: EncodedTriples,
        size: int,
        alike: str | None,
        seed: int,
        device: torch.device,
        need_future: bool = False,
        cut_share: float = 1.0,
    ) -> None:
        self.triples, self.seed, self.device = triples, seed, device
        rows = triples.with_future if need_future else np.arange(len(triples))
        whole = triples.response.whole[rows] | (cut_share == 1)
        self._whole, self._cut = rows[whole], rows[~whole]
        self._cut_count = math.ceil(cut_share * len(self._cut))
        self.usual_rows = np.append(self._whole, self._cut[: self._cut_count])
        self.size = max(min(size, len(self.usual_rows)), distributed.processes())
        self.per_epoch = -(-len(self.usual_rows) // self.size)
        self._lengths = getattr(triples, alike).lengths if alike else np.zeros(len(triples))
        self._others = OtherDialogues(triples.dialogue, triples.with_future)
        self._epoch, self._rows = -1, np.empty((0, 0), int)

    def __getitem__(self, step: int) -> Batch:
        epoch, place = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._rows = epoch, self._shuffle(epoch)
        rows = self._rows[place]
        others = self._others.draw(rows, np.random.default_rng([self.seed, 1, step]))
        mine = slice(distributed.rank(), None, distributed.processes())
        return Batch(self.triples, rows[mine], others[mine], self.device)

    def _shuffle(self, epoch: int) -> np.ndarray:
        """-> [batches, size]. A few triples come twice, to fill the last batch."""
        random = np.random.default_rng([self.seed, 0, epoch])
        rows = np.append(self._whole, random.permutation(self._cut)[: self._cut_count])
        rows = np.resize(random.permutation(rows), self.per_epoch * self.size)
        rows = rows[np.lexsort((self._lengths[rows], np.arange(len(rows)) // (_POOL * self.size)))]
        return random.permutation(rows.reshape(-1, self.size))


def batch_size(triples: EncodedTriples, size: int, tokens: int | None, samples: int = 1) -> int:
    """`size` triples, or as many as have about `tokens` with `samples` responses to each."""
    usual = triples.prompt.lengths.mean() + samples * triples.response.lengths.mean()
    return max(min(size, int(tokens // usual)) if tokens else size, 1)


def fixed_batches(
    triples: EncodedTriples, limit: int, by: str, device: torch.device, size: int = 128
) -> Iterator[Batch]:
    """The same sample of at most `limit` triples on every call, in order of `by`'s length."""
    random = np.random.default_rng(0)
    rows = random.permutation(len(triples))[:limit]
    rows = rows[np.argsort(getattr(triples, by).lengths[rows], kind="stable")]
    others = OtherDialogues(triples.dialogue).draw(rows, random)
    for start in range(0, len(rows), size):
        yield Batch(triples, rows[start : start + size], others[start : start + size], device)
