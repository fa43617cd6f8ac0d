"""Make, save and load a pretrained model.

A generator's folder is an ordinary Hugging Face one. A discriminator is the generator beside it,
with an adapter if it has been trained.
"""

import copy
import shutil
from functools import lru_cache
from pathlib import Path

import safetensors.torch
from transformers import AutoTokenizer, GenerationConfig
from transformers.utils import logging

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import read_json, write_text
from posterior_gan.common.hub import fetch_model
from posterior_gan.networks.card import CARD, TRAINING, Card
from posterior_gan.networks.causal import checks, weights
from posterior_gan.networks.causal.codec import TokenCodec
from posterior_gan.networks.causal.network import CausalLm, suppressed
from posterior_gan.networks.causal.readme import model_card
from posterior_gan.networks.causal.template import Template
from posterior_gan.networks.hardware import Hardware
from posterior_gan.params.schema import Causal
from posterior_gan.text.encoded import read_column

ADAPTER, _GENERATOR = "adapter.safetensors", "../generator"
_DISCRIMINATOR_RANK = 8  # Where the generator has no adapter to take the rank from.

logging.disable_progress_bar()


def new(
    card: Card, hardware: Hardware, generator: Path | None, trains: bool, train: Path | None
) -> tuple[CausalLm, TokenCodec, Card]:
    if generator:
        if not (card.max_query and card.max_response):
            limits = Card.load(generator).model_dump(include={"max_query", "max_response"})
            card = card.model_copy(update=limits)
        return *_build(card, generator, hardware, trains), card
    shape = _shape(card)
    folder = fetch_model(shape.name, shape.revision)
    config = checks.read_config(shape.name, folder)
    adapted = shape.lora or card.role != "generator"
    use = "running" if not trains else "training an adapter" if adapted else "training"
    checks.check_memory(shape.name, config, hardware, use)
    if card.role != "generator" and card.corpus:
        raise UserError(
            f"{card.preset}.pretrain.discriminator_share cannot be null: the discriminators are "
            "the pretrained generator. Set it to auto, or to a share of steps for their adapters."
        )
    network, codec = _build(card, folder, hardware, trains, train)
    checks.check_packing(shape.name, network)
    return network, codec, codec.card


def save(network: CausalLm, codec: TokenCodec, card: Card, folder: Path) -> list[str]:
    if card.role != "generator":
        adapter = {
            key: each.detach().cpu() for key, each in weights.trainable(network.model).items()
        }
        (folder / ADAPTER).unlink(missing_ok=True)
        if adapter:
            (folder / ADAPTER).write_bytes(safetensors.torch.save(adapter))
        return [f"{_GENERATOR}/{CARD}", *[ADAPTER] * bool(adapter)]

    model, template = weights.merged(network.model), network.template
    # So that transformers, left to itself, decodes as we do.
    model.generation_config = GenerationConfig(
        max_new_tokens=card.max_response,
        eos_token_id=template.end,
        pad_token_id=template.end,
        suppress_tokens=suppressed(template, len(network.never_said)),
    )
    # llama.cpp and TRL ignore that, and take the end from the config or the tokeniser.
    model.config.eos_token_id = template.end
    model.save_pretrained(folder)
    for each in folder.glob("*.safetensors"):  # They are written for their owner alone.
        shutil.copymode(folder / "config.json", each)
    tokeniser = copy.deepcopy(template.tokeniser)
    if "eos_token" not in tokeniser.chat_template:
        tokeniser.eos_token = tokeniser.convert_ids_to_tokens(template.end)
    tokeniser.save_pretrained(folder)
    write_text(folder / "README.md", model_card(card, _shape(card)))
    kinds = (".json", ".safetensors", ".jinja")
    return sorted(
        each.name
        for each in folder.glob("[!.]*")
        if each.suffix in kinds and each.name not in (CARD, TRAINING)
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
    card: Card, folder: Path, hardware: Hardware, trains: bool, train: Path | None = None
) -> tuple[CausalLm, TokenCodec]:
    shape = _shape(card)
    rank = shape.lora or (None if card.role == "generator" else _DISCRIMINATOR_RANK)
    if trains and not rank:
        model = weights.load_weights(folder, hardware.device)
    else:
        model = weights.frozen(folder, hardware)
    if trains and rank:
        model = weights.with_adapter(model, rank)
    one_line = not (train and _has_paragraphs(train))
    changed = (folder / "config.json").stat().st_mtime_ns
    template = _template(folder.resolve(), changed, shape.name, one_line)
    if not template.published and not card.corpus and card.role == "generator":
        raise UserError(
            f"{shape.name} has no chat template, so it is not a chat model. Use its instruction "
            "model, or train it with `preset: lm`."
        )
    network = CausalLm(model, template, card.role)
    network.place(hardware)
    config = model.config.get_text_config()
    context = getattr(config, "max_position_embeddings", None) or 2048
    context = min(context, getattr(config, "attention_chunk_size", None) or context)
    return network, TokenCodec(template, card, context, train)


def _has_paragraphs(train: Path) -> bool:
    return any("\n" in text for text in read_column(train, "response_text").to_pylist())


@lru_cache(maxsize=1)  # Every role has the same.
def _template(folder: Path, changed: int, name: str, one_line: bool) -> Template:
    ours = (folder / CARD).exists()
    end = read_json(folder / "generation_config.json")["eos_token_id"] if ours else None
    tokeniser = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return Template(tokeniser, name, one_line, end)


def _shape(card: Card) -> Causal:
    assert isinstance(card.shape, Causal)
    return card.shape
