"""Linear layers without gradients, by oneDNN where it is faster. The values are torch's usual."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor], Tensor]

_KIND = torch.backends.cpu.get_cpu_capability() if torch.backends.mkldnn.is_available() else None
# With AVX2, torch's usual product is the faster for more rows, or for fewer weights.
_FEW_ROWS, _LARGE = 32, 300_000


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
    if not (_KIND in ("AVX2", "AVX512") and weight.is_cpu and rows > 1):
        return None
    dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else weight.dtype
    if _KIND == "AVX2" and (dtype != torch.float32 or weight.numel() < _LARGE):
        return None
    ready = torch.ops.mkldnn._reorder_linear_weight(weight.detach().to(dtype), rows)
    bias = None if bias is None else bias.detach().to(dtype)

    def layer(inputs: Tensor) -> Tensor:
        if _KIND == "AVX2" and inputs.numel() > _FEW_ROWS * inputs.shape[-1]:
            return functional.linear(inputs, weight, bias)
        return torch.ops.mkldnn._linear_pointwise(inputs.to(dtype), ready, bias, "none", [], "")

    return layer
