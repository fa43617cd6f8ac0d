"""A pretrained model's weights: whole and training, or frozen, shared and under an adapter."""

import copy
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM

from posterior_gan.common.errors import UserError
from posterior_gan.networks.causal.blocks import allow_blocks
from posterior_gan.networks.hardware import CPU, Hardware
from posterior_gan.networks.linear import Linear, linear

_FROZEN: WeakValueDictionary[object, Any] = WeakValueDictionary()
# The parts of a model that read images or sound. They would get no gradient.
_NOT_FOR_TEXT = r".*(vision|visual|audio|multi_modal).*"


class FrozenLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return linear(input, self.weight, self.bias)


def faster_layers(model: Any, make: Callable[..., Linear | None]) -> dict[torch.nn.Module, Linear]:
    """What `make` gives for the weight and bias of each linear layer but the output's."""
    return {
        layer: forward
        for layer in model.base_model.modules()
        if type(layer) in (torch.nn.Linear, FrozenLinear)
        and (forward := make(layer.weight, layer.bias))
    }


def load_weights(folder: Path, device: torch.device = CPU.device) -> Any:
    """In float32. A GPU gets them one by one, so the host never holds them all."""
    damaged = UserError(f"The weights in {folder} do not fit its config.json. Fetch them again.")
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=torch.float32,
            device_map=None if device.type == "cpu" else device,
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,  # Or for a GPU it would download code, and run it.
            output_loading_info=True,
        )
    except (RuntimeError, SafetensorError) as error:
        raise damaged from error
    model, found = loaded
    if found["missing_keys"]:  # transformers would make them up at random.
        raise damaged
    for name, each in model.named_parameters():
        each.requires_grad_(not re.fullmatch(_NOT_FOR_TEXT, name))
    allow_blocks(model)
    return model


def frozen(folder: Path, hardware: Hardware) -> Any:
    """One copy for every role that is loaded from this folder."""
    key = (folder.resolve(), (folder / "config.json").stat().st_mtime_ns, hardware)
    if (model := _FROZEN.get(key)) is None:
        model = _FROZEN[key] = load_weights(folder, hardware.device).requires_grad_(False)
        for each in model.parameters() if hardware.bfloat16 else ():
            # Autocast would round matrices at each use. Copying the rest lets go of the file.
            each.data = each.data.to(torch.bfloat16 if each.dim() > 1 else each.dtype, copy=True)
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.__class__ = FrozenLinear
        model.source = folder.resolve()
    return model


def with_adapter(base: Any, rank: int) -> Any:
    """Modules of its own around the weights of `base`, with a LoRA adapter that trains."""
    model = copy.deepcopy(base, {id(each): each for each in base.parameters()})
    _adapted(model, rank)
    for each in trainable(model).values():
        each.data = each.data.float()
    model.__dict__["shared_base"] = base  # Keeps it to be shared, without making it a submodule.
    model.rank = rank
    return model


def trainable(model: Any) -> dict[str, torch.Tensor]:
    return {name: each for name, each in model.named_parameters() if each.requires_grad}


def merged(model: Any) -> Any:
    """A plain float32 model with the adapter's update, if there is one.

    Frozen weights are read again. They may have been rounded, by more than the update itself.
    """
    if not hasattr(model, "source"):
        return model
    plain = load_weights(model.source)
    if not hasattr(model, "rank"):
        return plain
    adapted = _adapted(plain, model.rank)
    plain.load_state_dict(trainable(model), strict=False)
    return adapted.merge_and_unload()


def _adapted(model: Any, rank: int) -> Any:
    """Put an adapter into `model`, and give peft's handle on it."""
    from peft import LoraConfig, LoraModel  # It takes seconds.

    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", exclude_modules=_NOT_FOR_TEXT
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of GPT-2's layout.
        return LoraModel(model, config, "default")
