"""A model and its folder, with nothing pickled. Only this file knows that there are two kinds."""

import re
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from posterior_gan.common.errors import UserError
from posterior_gan.networks.card import CARD, Card
from posterior_gan.networks.hardware import CPU, Hardware
from posterior_gan.networks.protocol import Codec, Network, Role
from posterior_gan.params.schema import Causal

_ROLES = {
    "generator": "a generator",
    "forward": "a forward discriminator",
    "backward": "a backward discriminator",
}


@dataclass(frozen=True)
class TrainedModel:
    network: Network
    codec: Codec
    card: Card

    def altered(self, **card: Any) -> Self:
        return replace(self, card=self.card.model_copy(update=card))

    def save(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            files = _kind(self.card).save(self.network, self.codec, self.card, folder)
            self.card.save(folder, files)
        except Exception as error:
            # safetensors and tokenizers give the system's errors types of their own.
            if not (isinstance(error, OSError) or "os error" in str(error)):
                raise
            raise UserError(
                f"Cannot write {folder}: {getattr(error, 'strerror', None) or error}. Put that "
                "right and run again: training goes on from the last checkpoint."
            ) from error

    @classmethod
    def new(
        cls,
        card: Card,
        hardware: Hardware,
        generator: Path | None,
        trains: bool,
        train: Path | None = None,
    ) -> Self:
        """A model to pretrain, which starts from the `generator` in that folder if one is given.

        Limits that the card leaves open are the generator's, or follow the triples in `train`.
        """
        return cls(*_kind(card).new(card, hardware, generator, trains, train))

    @classmethod
    def load(cls, folder: Path, hardware: Hardware = CPU, trains: bool = False) -> Self:
        """Unless it `trains`, a model may share its weights with others that are loaded."""
        return cls._load(Card.load(folder), folder, hardware, trains)

    @classmethod
    def open(
        cls,
        name: str,
        hardware: Hardware,
        role: Role = "generator",
        max_response: int | None = None,
    ) -> Self:
        """A model for `role`: one of our folders, or any causal model, local or on Hugging Face."""
        path = Path(name)
        on_hub = re.fullmatch(r"(?!models/)\w[\w.-]*/[\w.-]+", name) and not path.parent.exists()
        foreign = on_hub or ((path / "config.json").is_file() and not (path / CARD).exists())
        card = Card.foreign(name) if foreign else Card.load(path)
        card.max_response = max_response or card.max_response
        if card.role == "generator" != role and isinstance(card.shape, Causal):
            foreign, card.role = True, role  # A causal generator can play any part.
            card = card.model_copy(update={"corpus": None, "shape": Card.foreign(name).shape})
        if card.role != role:
            raise UserError(f"{name} is {_ROLES[card.role]}, and this needs {_ROLES[role]}.")
        if foreign:
            return cls.new(card, hardware, None, trains=False)
        return cls._load(card, path, hardware, trains=False)

    @classmethod
    def _load(cls, card: Card, folder: Path, hardware: Hardware, trains: bool) -> Self:
        network, codec = _kind(card).load(card, folder, hardware, trains)
        return cls(network, codec, card)


def is_lstm(name: str) -> bool:
    return Path(name, CARD).is_file() and not isinstance(Card.load(Path(name)).shape, Causal)


def _kind(card: Card) -> ModuleType:
    """The module with `new`, `save` and `load`. transformers takes seconds to import."""
    kind = "causal" if isinstance(card.shape, Causal) else "lstm"
    return import_module(f"posterior_gan.networks.{kind}.files")
