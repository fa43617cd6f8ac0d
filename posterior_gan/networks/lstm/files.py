"""Make, save and load an LSTM."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from posterior_gan.common import paths
from posterior_gan.networks.card import CARD, Card, damaged
from posterior_gan.networks.hardware import Hardware
from posterior_gan.networks.lstm.codec import WordCodec
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.params.schema import Lstm
from posterior_gan.text.vocabulary import Vocabulary

WEIGHTS, VOCABULARY = "weights.safetensors", "vocabulary.json"


def new(
    card: Card, hardware: Hardware, generator: Path | None, trains: bool, train: Path | None
) -> tuple[Seq2Seq, WordCodec, Card]:
    if generator:
        return *load(card, generator, hardware, trains), card
    network, codec = _untrained(card, paths.VOCABULARY)
    if (vectors := np.load(paths.INITIAL_VECTORS)).size:
        network.start_from(torch.from_numpy(vectors))
    network.place(hardware)
    return network, codec, card


def save(network: Seq2Seq, codec: WordCodec, card: Card, folder: Path) -> list[str]:
    codec.vocabulary.save(folder / VOCABULARY)
    # Copies, because cuDNN keeps an LSTM's weights in one buffer, which safetensors refuses.
    weights = {name: value.cpu().clone() for name, value in network.state_dict().items()}
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
    return [WEIGHTS, VOCABULARY]


def load(card: Card, folder: Path, hardware: Hardware, trains: bool) -> tuple[Seq2Seq, WordCodec]:
    network, codec = _untrained(card, folder / VOCABULARY)
    try:
        network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    except RuntimeError as error:
        raise damaged(folder, f"the shape in {CARD} does not fit {WEIGHTS}") from error
    network.requires_grad_(trains).place(hardware)
    return network, codec


def _untrained(card: Card, vocabulary_file: Path) -> tuple[Seq2Seq, WordCodec]:
    assert isinstance(card.shape, Lstm)
    vocabulary = Vocabulary.load(vocabulary_file)
    return Seq2Seq(card.shape, len(vocabulary)), WordCodec(vocabulary, card)
