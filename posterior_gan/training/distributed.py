"""Batch statistics that stay right when torchrun spreads a batch over several processes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor

from posterior_gan.common.processes import under_torchrun


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes, if torchrun started this one."""
    if not under_torchrun():
        yield
        return
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def processes() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def total(values: Tensor) -> Tensor:
    """The element-wise sum over all processes, without a gradient."""
    values = values.detach().clone()
    if dist.is_initialized():
        dist.all_reduce(values)
    return values


def batch_min(values: Tensor) -> Tensor:
    least = values.detach().min()
    if dist.is_initialized():
        dist.all_reduce(least, dist.ReduceOp.MIN)
    return least


def batch_share(values: Tensor, mask: Tensor | None = None) -> Tensor:
    """This process's part of the whole batch's mean, with its gradient. The parts add up."""
    mask = torch.ones_like(values, dtype=torch.bool) if mask is None else mask
    return values.where(mask, 0).sum() / total(mask.sum()).clamp_min(1)


def batch_mean(values: Tensor, mask: Tensor | None = None) -> Tensor:
    """The whole batch's mean where `mask` holds, and 0 if it holds nowhere."""
    return total(batch_share(values, mask))
