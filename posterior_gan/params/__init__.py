"""Read params.yaml, and refuse a misspelt or impossible value by name."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from posterior_gan.common.errors import UserError
from posterior_gan.params import schema
from posterior_gan.systems import System

PARAMS = Path("params.yaml")


class Params(schema.Section):
    corpus: schema.Corpus
    preset: Literal["quick", "laptop", "gpu", "paper"]
    run: Annotated[list[str], Field(min_length=1)]
    seed: schema.Seed
    split_seed: schema.Seed
    language: str
    generate: schema.Decoding
    evaluate: schema.Evaluate
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "float32", "bfloat16"]
    launcher: Annotated[str, Field(min_length=1)]
    checkpoint_seconds: schema.Weight
    own: schema.Own
    opensubtitles: schema.OpenSubtitles
    systems: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], System]
    quick: schema.Preset
    laptop: schema.Preset
    gpu: schema.Preset
    paper: schema.Preset

    @property
    def chosen(self) -> schema.Preset:
        return getattr(self, self.preset)

    @property
    def sizes(self) -> schema.Sizes:
        return self.chosen.triples.corpus_sizes.get(self.corpus, self.chosen.triples.sizes)

    @property
    def tokens(self) -> schema.Tokens:
        return schema.Tokens(language=self.language, mask=self.corpus == "own" and self.own.mask)

    @model_validator(mode="after")
    def _systems_exist(self) -> Self:
        for name in self.run:
            if name not in self.systems:
                raise ValueError(f"run: no system is called {name!r}.{_hint(name, self.systems)}")
            if self.run.count(name) > 1:
                raise ValueError(f"run: {name!r} is there twice")
        if taken := {*schema.REFERENCE_ROWS, "pretrained", "references"} & set(self.systems):
            raise ValueError(f"systems: the name {min(taken)!r} is reserved")
        return self


def load_params(path: Path = PARAMS, overrides: dict[str, Any] | None = None) -> Params:
    if not path.is_file():
        raise UserError(f"No {path} here. Go to the project's folder, or `posterior-gan init` one.")
    try:
        values = yaml.safe_load(path.read_bytes())
        return Params.model_validate({**values, **overrides} if overrides else values)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    except ValidationError as error:
        faults = error.errors()
        missing = [str(fault["loc"][-1]) for fault in faults if fault["type"] == "missing"]
        lines = [f"{path}: {_describe(fault, missing)}" for fault in faults]
        raise UserError("\n".join(lines)) from error


def _describe(fault: ErrorDetails, missing: list[str]) -> str:
    place = [str(part) for part in fault["loc"]]
    if place[:1] == ["systems"]:
        del place[2:3]  # pydantic adds the reward's name, which is no key of the file.
    if fault["type"] == "extra_forbidden":
        problem = f"no such parameter.{_hint(place[-1], missing)}"
    else:
        problem = fault["msg"].removeprefix("Value error, ")
        if not isinstance(fault["input"], dict):
            problem += f" (found {fault['input']!r})"
    return f"{'.'.join(place)}: {problem}" if place else problem


def _hint(word: str, known: Any) -> str:
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(word, known, n=1))
