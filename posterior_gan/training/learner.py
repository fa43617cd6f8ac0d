"""A network with its optimiser."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor, nn

from posterior_gan.training import distributed
from posterior_gan.training.adamw import AdamW

Measures = dict[str, Tensor]  # Scalars for the curves, the same in every process.


def trainable(network: nn.Module) -> dict[str, nn.Parameter]:
    return {name: each for name, each in network.named_parameters() if each.requires_grad}


class Weights:
    """Those weights of a network that train, which is all that a checkpoint needs of it."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self._tensors = {name: each.detach() for name, each in tensors.items()}

    def copy(self) -> "Weights":
        return Weights({name: each.clone() for name, each in self._tensors.items()})

    def state_dict(self) -> dict[str, Any]:
        return self._tensors

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, each in self._tensors.items():
            each.copy_(state[name])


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
        self.weights = Weights(trainable(network))
        self._parameters = list(trainable(network).values())
        self.optimiser = AdamW(self._parameters, weight_decay)
        self._objective: nn.Module = _Objective(network)
        if distributed.processes() > 1:
            self._objective = nn.parallel.DistributedDataParallel(self._objective)

    def step(self, loss: Callable[[], Tensor], learning_rate: float) -> Measures:
        """One update. `loss` gives this process's part of the batch's loss: the parts add up."""
        self.network.zero_grad()
        part = self._objective(loss)
        (part * distributed.processes()).backward()  # Gradients are averaged over processes.
        norm = nn.utils.clip_grad_norm_(self._parameters, self.clip)
        self.optimiser.step(learning_rate)
        return {"loss": distributed.total(part), "gradient_norm": norm}

    def state_dict(self) -> dict[str, Any]:
        return {"network": self.weights.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.weights.load_state_dict(state["network"])
        self.optimiser.load_state_dict(state["optimiser"])
