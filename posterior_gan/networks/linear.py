"""Faster linear layers without gradients. But for `in_int8`, the values are torch's usual."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from itertools import count

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor], Tensor]

_KIND = torch.backends.cpu.get_cpu_capability() if torch.backends.mkldnn.is_available() else None
# With AVX2: the rows up to which each product is the fastest, and the calls that repay a layout.
_WEIGHTS_FIRST, _FEW_ROWS, _REPAID = 4, 32, 32
_OUTPUT_LAYER = 2**23  # Weights. Past this, a layout pays for any number of rows.
_MIXED = 64  # Inputs that are mixed before they are rounded.


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`functional.linear`. For float32, oneDNN's is twice as fast on AMD CPUs."""
    plain = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") or _KIND != "AVX512"
    if plain or not inputs.is_cpu or {inputs.dtype, weight.dtype} != {torch.float32}:
        return functional.linear(inputs, weight, bias)
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def laid_out(weight: Tensor, bias: Tensor | None, rows: int) -> Linear | None:
    """The layer as it is now, for a decoder to call at every step. None where nothing is gained.

    oneDNN copies weights into a layout of its own at each call, which for a few rows takes as long
    as the arithmetic. This does it once. A single row needs no such copy.
    """
    return _onednn(weight, bias, rows) if _KIND == "AVX512" and weight.is_cpu and rows > 1 else None


def stepwise(weight: Tensor, bias: Tensor | None, rows: int) -> Linear | None:
    """`laid_out` for a model too large for the CPU's cache, which gains with AVX2 as well."""
    float32 = weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not (_KIND == "AVX2" and weight.is_cpu and float32 and rows > 1):
        return laid_out(weight, bias, rows)
    ready, calls = cache(partial(_onednn, weight, bias, _FEW_ROWS)), count(1)
    size, width = weight.shape

    def layer(inputs: Tensor) -> Tensor:
        given = inputs.numel() // width
        if 1 < given <= _WEIGHTS_FIRST:
            found = (weight @ inputs.reshape(given, width).T).T.contiguous()
            return (found if bias is None else found + bias).view(*inputs.shape[:-1], size)
        gains = 1 < given <= _FEW_ROWS or size * width > _OUTPUT_LAYER
        if gains and next(calls) > _REPAID:
            return ready()(inputs)
        return functional.linear(inputs, weight, bias)

    return layer


def in_int8(weight: Tensor, bias: Tensor | None) -> Linear | None:
    """The layer to about 2%, in half the time. Only with AVX2, which has no bfloat16.

    A few inputs of a language model are huge, and the rest would round to nothing. So inputs and
    weights are first rotated alike, which spreads those and keeps the product. Each token has a
    scale of its own, and so depends on no other.
    """
    if _KIND != "AVX2" or not weight.is_cpu or weight.shape[1] % _MIXED:
        return None

    @cache
    def ready() -> tuple[Tensor, Tensor, Tensor]:
        rounded, scales = _rotated(weight, 63)  # With more, AVX2's sums of two would overflow.
        packed = torch.ops.onednn.qlinear_prepack(rounded.round_().to(torch.int8), None)
        return packed, scales[:, 0], torch.zeros(len(weight), dtype=torch.long)

    def layer(inputs: Tensor) -> Tensor:
        rounded, scales = _as_bytes(inputs)
        found = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, *ready(), None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        return found if bias is None else found.add_(bias)

    return layer


@contextmanager
def replacing(forwards: Mapping[torch.nn.Module, Linear]) -> Iterator[None]:
    """Within this, each of those layers is computed by its function."""
    for layer, forward in forwards.items():
        vars(layer)["forward"] = forward
    try:
        yield
    finally:
        for layer in forwards:
            del vars(layer)["forward"]


@lru_cache(maxsize=1)  # Several layers in a row read the same tensor.
def _as_bytes(inputs: Tensor) -> tuple[Tensor, Tensor]:
    scaled, scales = _rotated(inputs, 127)
    return scaled.add_(128.5).to(torch.uint8), scales


def _rotated(values: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    """Each row rotated and scaled to at most `largest`, and what it was divided by."""
    mixed = (values.reshape(-1, _MIXED).float() @ _hadamard()).view(values.shape)
    peaks = torch.maximum(mixed.amax(-1, keepdim=True), -mixed.amin(-1, keepdim=True))
    scales = peaks.clamp_min(1e-20) / largest
    return mixed.mul_(1 / scales), scales


@cache
def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < _MIXED:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / _MIXED**0.5


def _onednn(weight: Tensor, bias: Tensor | None, rows: int) -> Linear:
    dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else weight.dtype
    ready = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype), rows)
    bias = None if bias is None else bias.detach().to(dtype)
    product = torch.ops.mkldnn._linear_pointwise
    return lambda inputs: product(inputs.to(dtype), ready, bias, "none", [], "")
