"""torch's AdamW without its Optimizer class, which imports the compiler: seconds of each stage."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    def __init__(
        self, parameters: Sequence[Tensor], weight_decay: float, fused: bool = True
    ) -> None:
        self._parameters, self._weight_decay, self._fused = parameters, weight_decay, fused
        # By the parameter's number, from its first gradient on: both moments, and its steps.
        self._state: dict[int, list[Tensor]] = {}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        rows = []
        for number, each in enumerate(self._parameters):
            if each.grad is not None:
                if number not in self._state:
                    steps = each.new_zeros((), device=None if self._fused else "cpu")
                    self._state[number] = [torch.zeros_like(each), torch.zeros_like(each), steps]
                rows.append((each, each.grad, *self._state[number]))
        parameters, gradients, means, squares, counts = map(list, zip(*rows, strict=True))
        adamw(
            *(parameters, gradients, means, squares, [], counts),
            fused=self._fused or None,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )

    def state_dict(self) -> dict[int, Any]:
        return self._state

    def load_state_dict(self, state: dict[int, Any]) -> None:
        self._state = {
            number: [each.to(self._parameters[number].device) for each in tensors]
            for number, tensors in state.items()
        }
