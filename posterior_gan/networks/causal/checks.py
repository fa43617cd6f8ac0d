"""Refuse, before any training, a model that could not be trained or would be run wrongly."""

from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, AutoModelForCausalLM

from posterior_gan.common.errors import UserError
from posterior_gan.networks.causal.network import CausalLm
from posterior_gan.networks.causal.scoring import can_pack
from posterior_gan.networks.hardware import Hardware

# For each weight. Training keeps it, its gradient, Adam's two moments, its best value so far and
# a bfloat16 copy. Under an adapter there is the frozen weight, and the merged one when saving.
_BYTES = {"training": 22, "training an adapter": 8, "running": 4}


def read_config(name: str, folder: Path) -> Any:
    if not (folder / "config.json").is_file():
        raise UserError(f"{name} is not a transformers model: it has no config.json.")
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (ValueError, OSError) as error:
        raise UserError(
            f"transformers cannot load {name} with its own code, and a model's code is never "
            f"run here. Choose another model. It says: {str(error).splitlines()[0]}"
        ) from error
    kinds = config.architectures or ["ForCausalLM"]
    # A model that also reads images, such as Gemma 3, is a causal one for text.
    wraps_one = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING and hasattr(config, "text_config")
    if not (wraps_one or any(kind.endswith(("ForCausalLM", "LMHeadModel")) for kind in kinds)):
        raise UserError(f"{name} is a {kinds[0]}, not a causal language model. Choose another.")
    if not any(folder.glob("*.safetensors")):
        raise UserError(f"{name} has no safetensors weights, and pickled ones are never loaded.")
    return config


def check_memory(name: str, config: Any, hardware: Hardware, use: str) -> None:
    with torch.device("meta"):
        count = AutoModelForCausalLM.from_config(config, trust_remote_code=False).num_parameters()
    host = psutil.virtual_memory().total
    needs = [(use, _BYTES[use], "this machine", host)]
    if hardware.device.type == "cuda":
        memory = torch.cuda.get_device_properties(hardware.device).total_memory
        needs = [(use, _BYTES[use], str(hardware.device), memory)]
        if use == "training an adapter":
            needs.append(("merging its adapter", _BYTES["running"], "the host", host))
    for what, size, where, have in needs:
        if count * size > have:
            lora = "Set the preset's model.lora to a rank such as 16, or choose"
            raise UserError(
                f"{name} has {count / 1e6:.0f}M weights, and {what} takes at least "
                f"{count * size / 1e9:.1f} GB where {where} has {have / 1e9:.1f}. "
                f"{lora if use == 'training' else 'Choose'} a smaller model."
            )


def check_packing(name: str, network: CausalLm) -> None:
    (probe,) = network.template.tokens(["Hello there, how are you?"])
    with network.autocast():
        if not can_pack(network.model, probe):
            raise UserError(
                f"{name} gives other probabilities when replies share their query in one sequence, "
                "as they do here. Choose a model whose layers all use attention under a given "
                "mask, with plain logits."
            )
