"""Make, save and load a pretrained model.

A generator's folder is an ordinary Hugging Face one. A discriminator is the generator beside it,
with an adapter if it has been trained.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

import safetensors.torch
from transformers import AutoTokenizer, GenerationConfig
from transformers.utils import logging

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import write_text
from posterior_gan.common.hub import fetch_model
from posterior_gan.networks.card import CARD, Card
from posterior_gan.networks.causal import checks, weights
from posterior_gan.networks.causal.codec import TokenCodec
from posterior_gan.networks.causal.network import CausalLm, suppressed
from posterior_gan.networks.causal.readme import model_card
from posterior_gan.networks.causal.template import Template
from posterior_gan.networks.hardware import Hardware
from posterior_gan.params.schema import Causal

ADAPTER, _GENERATOR = "adapter.safetensors", "../generator"
_DISCRIMINATOR_RANK = 8  # Where the generator has no adapter to take the rank from.

logging.disable_progress_bar()


def new(
    card: Card, hardware: Hardware, generator: Path | None, trains: bool
) -> tuple[CausalLm, TokenCodec]:
    if generator:
        return _build(card, generator, hardware, trains)
    shape = _shape(card)
    folder = fetch_model(shape.name, shape.revision)
    config = checks.read_config(shape.name, folder)
    adapted = shape.lora or card.role != "generator"
    use = "running" if not trains else "training an adapter" if adapted else "training"
    checks.check_memory(shape.name, config, hardware, use)
    if card.role != "generator" and card.corpus:
        raise UserError(
            "lm.pretrain.discriminator_share cannot be null: the discriminators are the "
            "pretrained generator. Set it to 0, or to the share of steps for their adapters."
        )
    network, codec = _build(card, folder, hardware, trains)
    checks.check_packing(shape.name, network)
    return network, codec


def save(network: CausalLm, codec: TokenCodec, card: Card, folder: Path) -> list[str]:
    if card.role != "generator":
        adapter = {
            key: each.detach().cpu() for key, each in weights.trainable(network.model).items()
        }
        (folder / ADAPTER).unlink(missing_ok=True)
        if adapter:
            safetensors.torch.save_file(adapter, folder / ADAPTER)
        return [f"{_GENERATOR}/{CARD}", *[ADAPTER] * bool(adapter)]

    model, template = weights.merged(network.model), network.template
    # So that transformers, left to itself, decodes as we do.
    model.generation_config = GenerationConfig(
        max_new_tokens=card.max_response,
        eos_token_id=template.end,
        pad_token_id=template.end,
        suppress_tokens=suppressed(template, len(network.never_said)),
    )
    model.save_pretrained(folder)
    template.tokeniser.save_pretrained(folder)
    write_text(folder / "README.md", model_card(card, _shape(card)))
    kinds = (".json", ".safetensors", ".jinja")
    return sorted(
        each.name for each in folder.glob("[!.]*") if each.suffix in kinds and each.name != CARD
    )


def load(card: Card, folder: Path, hardware: Hardware, trains: bool) -> tuple[CausalLm, TokenCodec]:
    if card.role == "generator":
        return _build(card, folder, hardware, trains)
    Card.load(folder / _GENERATOR)
    trained = (folder / ADAPTER).exists()
    network, codec = _build(card, folder / _GENERATOR, hardware, trains or trained)
    if trained:
        network.model.load_state_dict(safetensors.torch.load_file(folder / ADAPTER), strict=False)
    return network if trains else network.requires_grad_(False), codec


def _build(
    card: Card, folder: Path, hardware: Hardware, trains: bool
) -> tuple[CausalLm, TokenCodec]:
    shape = _shape(card)
    rank = shape.lora or (None if card.role == "generator" else _DISCRIMINATOR_RANK)
    model: Any = (
        weights.load_weights(folder) if trains and not rank else weights.frozen(folder, hardware)
    )
    if trains and rank:
        model = weights.with_adapter(model, rank)
    template = _template(folder.resolve(), (folder / "config.json").stat().st_mtime_ns, shape.name)
    if not template.published and not card.corpus and card.role == "generator":
        raise UserError(
            f"{shape.name} has no chat template, so it is not a chat model. Use its instruction "
            "model, or train it with `preset: lm`."
        )
    network = CausalLm(model, template, card.role)
    network.place(hardware)
    context = getattr(model.config, "max_position_embeddings", None) or 2048
    context = min(context, getattr(model.config, "sliding_window", None) or context)
    return network, TokenCodec(template, card, context)


@lru_cache(maxsize=1)  # Every role has the same.
def _template(folder: Path, changed: int, name: str) -> Template:
    return Template(AutoTokenizer.from_pretrained(folder, trust_remote_code=False), name)


def _shape(card: Card) -> Causal:
    assert isinstance(card.shape, Causal)
    return card.shape
