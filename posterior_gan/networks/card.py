"""model.json: what a model is, what it was trained on, and how its input is prepared."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from posterior_gan.common.errors import UserError
from posterior_gan.common.files import file_digest, read_json, write_json
from posterior_gan.networks.protocol import Role
from posterior_gan.params import Params, describe_seeds
from posterior_gan.params.schema import Causal, Lstm, Tokens

CARD = "model.json"
TRAINING = "training.json"  # What the generator saw of train. It is no part of the model.
_FORMAT_VERSIONS = {Lstm: 1, Causal: 2}


class Card(BaseModel):
    name: str
    role: Role
    # These three are None for a model that was not trained here.
    corpus: str | None
    preset: str | None
    seed: int | None
    game_seed: int = 0
    shape: Lstm | Causal
    tokeniser: Tokens
    max_query: int  # This and the next are 0 until they are set from the corpus.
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
            max_query=triples.max_query or 0,
            max_response=triples.max_response or 0,
            max_future=triples.max_future,
            hardware=hardware,
        )

    @classmethod
    def foreign(cls, name: str) -> Self:
        """For a causal model that is used as it was published."""
        return cls(
            name=name,
            role="generator",
            corpus=None,
            preset=None,
            seed=None,
            shape=Causal(name=name, revision=None, lora=None),
            tokeniser=Tokens(language="en", mask=False),
            max_query=64,
            max_response=256,
            max_future=32,
            hardware="",
        )

    @property
    def seeds(self) -> str:
        return describe_seeds(self.seed, self.game_seed)

    def save(self, folder: Path, files: list[str]) -> None:
        """With the checksums of the model's `files`, which may be beside the folder too."""
        sha256 = {name: file_digest(folder / name) for name in files}
        version = _FORMAT_VERSIONS[type(self.shape)]
        write_json(
            folder / CARD, {"format_version": version, **self.model_dump(), "sha256": sha256}
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The card, once each of the model's files is found to be as it was saved."""
        if not (folder / CARD).is_file():
            raise UserError(
                f"{folder} is not a model folder: it has no {CARD}. "
                "Train with `dvc repro`, or name a folder such as models/posterior_gan."
            )
        try:
            stored, newest = read_json(folder / CARD), max(_FORMAT_VERSIONS.values())
            if stored["format_version"] > newest:
                raise UserError(
                    f"{folder} has format_version {stored['format_version']}, and this release "
                    f"reads up to {newest}. Upgrade posterior-gan."
                )
            card, digests = cls.model_validate(stored), dict(stored["sha256"])
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(folder, f"{CARD} is not a whole model card") from error
        for name, digest in digests.items():
            if not (folder / name).is_file() or file_digest(folder / name) != digest:
                raise damaged(folder, f"{name} is missing or has changed")
        return card


def damaged(folder: Path, cause: str) -> UserError:
    return UserError(
        f"{folder} is damaged: {cause}. Copy it again, or restore it with `dvc checkout`."
    )
