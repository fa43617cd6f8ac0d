"""A model folder: weights, vocabulary and a card, with nothing pickled."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import safetensors.torch
from pydantic import BaseModel

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest, read_json, write_json
from posterior_gan.networks.hardware import CPU, Hardware
from posterior_gan.networks.lstm.seq2seq import Seq2Seq
from posterior_gan.params import Params
from posterior_gan.params.schema import Lstm, Tokens
from posterior_gan.text.vocabulary import Vocabulary

FORMAT_VERSION = 1
CARD, WEIGHTS, VOCABULARY = "model.json", "weights.safetensors", "vocabulary.json"

Role = Literal["generator", "forward", "backward"]


class Card(BaseModel):
    """What a model is, what it was trained on, and how its input is prepared."""

    name: str
    role: Role
    corpus: str
    preset: str
    seed: int
    shape: Lstm
    tokeniser: Tokens
    max_query: int
    max_response: int
    max_future: int
    hardware: str

    @classmethod
    def of(cls, params: Params, role: Role, hardware: str) -> Self:
        triples = params.chosen.triples
        return cls(
            name=role,
            role=role,
            corpus=params.corpus,
            preset=params.preset,
            seed=params.seed,
            shape=params.chosen.model,
            tokeniser=params.tokens,
            max_query=triples.max_query,
            max_response=triples.max_response,
            max_future=triples.max_future,
            hardware=hardware,
        )


@dataclass(frozen=True)
class TrainedModel:
    network: Seq2Seq
    vocabulary: Vocabulary
    card: Card

    def named(self, name: str) -> Self:
        return replace(self, card=self.card.model_copy(update={"name": name}))

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder / VOCABULARY)
        # Copies, because cuDNN keeps an LSTM's weights in one buffer, which safetensors refuses.
        weights = {name: value.cpu().clone() for name, value in self.network.state_dict().items()}
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
        sha256 = {name: file_digest(folder / name) for name in (WEIGHTS, VOCABULARY)}
        card = {"format_version": FORMAT_VERSION, **self.card.model_dump(), "sha256": sha256}
        write_json(folder / CARD, card)

    @classmethod
    def load(cls, folder: Path, hardware: Hardware = CPU) -> Self:
        if not (folder / CARD).is_file():
            raise UserError(
                f"{folder} is not a model folder: it has no {CARD}. "
                "Train with `dvc repro`, or name a folder such as models/posterior_gan."
            )
        damaged = f"{folder} is damaged: {{}}. Copy it again, or restore it with `dvc checkout`."
        try:
            stored = read_json(folder / CARD)
            if stored["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{folder} has format_version {stored['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade posterior-gan."
                )
            card = Card.model_validate(stored)
            digests = {name: stored["sha256"][name] for name in (WEIGHTS, VOCABULARY)}
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(damaged.format(f"{CARD} is not a whole model card")) from error
        for name, digest in digests.items():
            if not (folder / name).is_file() or file_digest(folder / name) != digest:
                raise UserError(damaged.format(f"{name} is missing or has changed"))
        vocabulary = Vocabulary.load(folder / VOCABULARY)
        network = Seq2Seq(card.shape, len(vocabulary))
        try:
            network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
        except RuntimeError as error:
            raise UserError(
                damaged.format(f"the shape in {CARD} does not fit {WEIGHTS}")
            ) from error
        network.place(hardware)
        return cls(network, vocabulary, card)
