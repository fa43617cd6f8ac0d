"""A network with its optimiser."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from posterior_gan.training import distributed

Measures = dict[str, Tensor]  # Scalars for the curves, the same in every process.


class _Objective(nn.Module):
    """Lets DistributedDataParallel see a whole loss, with its many calls, as one forward pass."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, loss: Callable[[], Tensor]) -> Tensor:
        return loss()


class Learner:
    def __init__(self, network: nn.Module, clip: float, weight_decay: float = 0.0) -> None:
        self.network, self.clip = network, clip
        self._parameters = list(network.parameters())
        self.optimiser = torch.optim.AdamW(self._parameters, weight_decay=weight_decay, fused=True)
        self._objective: nn.Module = _Objective(network)
        if distributed.processes() > 1:
            self._objective = nn.parallel.DistributedDataParallel(self._objective)

    def step(self, loss: Callable[[], Tensor], learning_rate: float) -> Measures:
        """One update. `loss` gives this process's part of the batch's loss: the parts add up."""
        self.optimiser.zero_grad()
        part = self._objective(loss)
        (part * distributed.processes()).backward()  # Gradients are averaged over processes.
        norm = nn.utils.clip_grad_norm_(self._parameters, self.clip)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.optimiser.step()
        return {"loss": distributed.total(part), "gradient_norm": norm}

    def state_dict(self) -> dict[str, Any]:
        return {"network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
