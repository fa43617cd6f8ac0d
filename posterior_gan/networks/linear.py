"""Linear layers without gradients, by oneDNN where it is faster. The values are torch's usual."""

from collections.abc import Callable
from functools import cache, partial
from itertools import count

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor], Tensor]

_KIND = torch.backends.cpu.get_cpu_capability() if torch.backends.mkldnn.is_available() else None
# With AVX2: the rows up to which each product is the fastest, and the calls that repay a layout.
_WEIGHTS_FIRST, _FEW_ROWS, _REPAID = 4, 32, 32
_OUTPUT_LAYER = 2**23  # Weights. Past this, a layout pays for any number of rows.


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


def _onednn(weight: Tensor, bias: Tensor | None, rows: int) -> Linear:
    dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else weight.dtype
    ready = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype), rows)
    bias = None if bias is None else bias.detach().to(dtype)
    product = torch.ops.mkldnn._linear_pointwise
    return lambda inputs: product(inputs.to(dtype), ready, bias, "none", [], "")
