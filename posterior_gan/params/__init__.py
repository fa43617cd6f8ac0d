"""Read params.yaml, and refuse a misspelt or impossible value by name."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticKnownError

from posterior_gan.common.errors import UserError
from posterior_gan.params import schema

PARAMS = Path("params.yaml")


def _as_preset(block: object) -> schema.Preset:
    """The kind of its model decides a preset's shape, so that a fault is named only once."""
    if not (isinstance(block, dict) and block.keys() & schema.Preset.model_fields.keys()):
        raise PydanticKnownError("extra_forbidden")
    pretrained = isinstance(block.get("model"), dict) and block["model"].keys() & {"name", "lora"}
    shape = schema.Preset[schema.Causal] if pretrained else schema.Preset[schema.Lstm]
    return shape.model_validate(block)


class Params(schema.Section):
    """Every block that is not named here is a preset."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[Any, BeforeValidator(_as_preset)]] = Field(init=False)

    corpus: schema.Corpus
    preset: str
    run: Annotated[list[str], Field(min_length=1)]
    seed: schema.Seed
    game_seed: schema.Seed
    split_seed: schema.Seed
    language: str
    generate: schema.Decoding
    evaluate: schema.Evaluate
    coherence: schema.Coherence
    rating: schema.Rating
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "float32", "bfloat16"]
    launcher: Annotated[str, Field(min_length=1)]
    checkpoint_seconds: schema.Weight
    own: schema.Own
    opensubtitles: schema.OpenSubtitles
    systems: dict[schema.Name, schema.Block]

    @property
    def presets(self) -> dict[str, schema.Preset]:
        return self.__pydantic_extra__

    @property
    def chosen(self) -> schema.Preset:
        return self.presets[self.preset]

    def block(self, system: str) -> schema.Block:
        """A system's settings, with those that differ under the preset."""
        return self.systems[system] | self.chosen.systems.get(system, {})

    @property
    def headline(self) -> list[str]:
        """Less the judge's metrics, where it chose the replies: they are then no evidence."""
        chose = self.generate.best_of > 1
        return [name for name in self.evaluate.headline if not (chose and name in schema.JUDGED)]

    @property
    def sizes(self) -> schema.Sizes:
        return self.chosen.triples.corpus_sizes.get(self.corpus, self.chosen.triples.sizes)

    @property
    def tokens(self) -> schema.Tokens:
        return schema.Tokens(language=self.language, mask=self.corpus == "own" and self.own.mask)

    @property
    def scoring_keys(self) -> tuple[str, ...]:
        """Those that a reply's scores depend on."""
        of_preset = ("adversarial_success", "triples.whole_references", "embeddings.judge")
        rating = (f"rating.{key}" for key in ("url", "model", "items", "request"))
        return (
            *("language", "precision", "evaluate.split", "coherence", *rating),
            *(f"{self.preset}.{key}" for key in of_preset),
        )

    @model_validator(mode="after")
    def _systems_exist(self) -> Self:
        if self.preset not in self.presets:
            raise ValueError(
                f"preset: there is no block called {self.preset}.{hint(self.preset, self.presets)}"
            )
        for place, names in (("run", self.run), (f"{self.preset}.systems", self.chosen.systems)):
            for name in set(names) - set(self.systems):
                raise ValueError(
                    f"{place}: no system is called {name!r}.{hint(name, self.systems)}"
                )
        for name in self.run:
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
        raise UserError(explain(error, path)) from error


def explain(error: ValidationError, path: Path = PARAMS, within: str = "") -> str:
    """A line for each fault. `within` is the key of the block that was checked."""
    faults = error.errors()
    missing = [str(fault["loc"][-1]) for fault in faults if fault["type"] == "missing"]
    return "\n".join(f"{path}: {_describe(fault, missing, within)}" for fault in faults)


def _describe(fault: ErrorDetails, missing: list[str], within: str) -> str:
    place = [str(part) for part in (within, *fault["loc"]) if part != ""]
    if fault["type"] == "extra_forbidden":
        problem = f"no such parameter.{hint(place[-1], missing)}"
    else:
        problem = fault["msg"].removeprefix("Value error, ")
        if not isinstance(fault["input"], dict):
            problem += f" (found {fault['input']!r})"
    return f"{'.'.join(place)}: {problem}" if place else problem


def describe_seeds(seed: int | None, game_seed: int) -> str:
    return f"{seed} (game {game_seed})" if game_seed else str(seed)


def hint(word: str, known: Any) -> str:
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(word, known, n=1))
