"""The shape of params.yaml, where every value is."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Count = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
Size = Annotated[int, Field(gt=0), BeforeValidator(_not_boolean)]
Weight = Annotated[float, Field(ge=0), BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
Seed = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_not_boolean)]
Corpus = Literal["chitchat", "dailydialog", "opensubtitles", "own"]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
# A system's block. Its reward's own file gives it a shape, so nothing here names a reward.
Block = dict[str, Any]

TURNS = 3  # The most turns in a query or a future.
MAX_BEST_OF = 64
JUDGED = ("quality", "coherence")  # The metrics that the judge gives.
REFERENCE_ROWS = ("human", "random", "echo", "constant")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Own(Section):
    conversation_column: str | None
    speaker_column: str | None
    text_column: str | None
    order_column: str | None
    day_first: bool | None
    responder: str | tuple[str, ...] | None
    mask: bool
    encoding: str | None
    system: str | None

    @property
    def responders(self) -> tuple[str, ...]:
        return (self.responder,) if isinstance(self.responder, str) else self.responder or ()


class Tokens(Section):
    language: str
    mask: bool


class OpenSubtitles(Section):
    release: Literal["v1", "v2018", "local"]
    pause: Positive


class Sizes(Section):
    vocabulary: Annotated[int, Field(ge=10)] | None = None  # A pretrained model has its own.
    train: Size
    valid: Size
    test: Size

    @property
    def total(self) -> int:
        return self.train + self.valid + self.test


class Triples(Section):
    min_turns: Annotated[int, Field(ge=1, le=TURNS)]
    min_response: Size
    max_response: Size | None  # None follows the corpus.
    max_query: Size | None
    max_future: Size
    closing_turns: bool
    whole_references: bool
    split_by: Literal["dialogue", "triple"]
    sizes: Sizes
    corpus_sizes: dict[Corpus, Sizes]

    @property
    def all_limited(self) -> bool:
        vocabularies = (each.vocabulary for each in (self.sizes, *self.corpus_sizes.values()))
        return all((self.max_query, self.max_response, *vocabularies))

    @model_validator(mode="after")
    def _responses_fit(self) -> Self:
        if self.max_response and self.min_response > self.max_response:
            raise ValueError("min_response is above max_response")
        return self


class Embeddings(Section):
    source: Literal["glove", "word2vec", "file"]
    width: Size
    file: str | None
    initialise: bool
    judge: str | None

    @model_validator(mode="after")
    def _source_exists(self) -> Self:
        if self.source == "glove" and self.width not in (50, 100, 200, 300):
            raise ValueError("GloVe comes with a width of 50, 100, 200 or 300")
        if (self.source == "file") != (self.file is not None):
            raise ValueError("`source: file` and a name under `file` go together")
        return self


class Lstm(Section):
    width: Annotated[int, Field(gt=0, multiple_of=2)]
    attention: Size
    encoder_layers: Size
    decoder_layers: Size
    residual: bool
    tied: bool
    dropout: Annotated[float, Field(ge=0, lt=1)]
    init_std: Positive | None


class Causal(Section):
    name: Annotated[str, Field(min_length=1)]
    revision: str | None
    lora: Size | None


class Training(Section):
    batch: Size
    batch_tokens: Size | None = None  # An LSTM's texts are all short.
    cut_share: Annotated[float, Field(gt=0, le=1)]
    learning_rate: Positive
    schedule: Literal["constant", "cosine"]
    clip: Positive
    log_every: Size
    valid_triples: Size


class Pretrain(Training):
    epochs: Positive
    max_steps: Size
    weight_decay: Weight
    discriminator_share: Weight | Literal["auto"] | None


class Adversarial(Training):
    updates: Size
    supervised_batch: Size | None
    generator_steps: Size
    discriminator_steps: Count
    discriminator_learning_rate: Positive
    warmup_steps: Count
    warmup_learning_rate: Positive
    min_diversity: Share
    max_perplexity_ratio: Annotated[float, Field(gt=1)]


class Preset[Model: (Lstm, Causal)](Section):
    triples: Triples
    embeddings: Embeddings
    model: Model
    pretrain: Pretrain
    adversarial: Adversarial
    temperatures: list[Positive]
    adversarial_success: bool
    systems: dict[Name, Block]

    @model_validator(mode="after")
    def _an_lstm_has_its_limits(self) -> Self:
        if isinstance(self.model, Lstm):
            if not self.triples.all_limited:
                raise ValueError("an LSTM needs triples.max_query, max_response and a vocabulary")
            if self.pretrain.discriminator_share == "auto":
                raise ValueError("an LSTM needs a number or null as pretrain.discriminator_share")
        return self


class Decoding(Section):
    method: Literal["greedy", "beam", "sample"]
    beam: Size
    temperature: Positive
    top_p: Annotated[float, Field(gt=0, le=1)]
    no_repeat: Count
    best_of: Annotated[Size, Field(le=MAX_BEST_OF)] = 1

    def at(self, temperature: float) -> Self:
        """Plain sampling at `temperature`, where 0 is greedy."""
        method = "sample" if temperature else "greedy"
        return self.model_copy(update={"method": method, "temperature": temperature, "top_p": 1.0})

    def describe(self) -> str:
        """Only the settings that the method uses, for the signature."""
        name = {
            "greedy": "greedy",
            "beam": f"beam {self.beam}",
            "sample": f"sample at {self.temperature:g}, top-p {self.top_p:g}",
        }[self.method] + f", best of {self.best_of}" * (self.best_of > 1)
        return f"{name}, no repeated {self.no_repeat}-gram" if self.no_repeat else name


class Evaluate(Section):
    split: Literal["valid", "test"]
    baseline: str
    headline: Annotated[list[str], Field(min_length=1)]
    trained_on: dict[str, list[str]] = {}  # By row, the metrics that are no evidence for it.


class Coherence(Section):
    model: Annotated[str, Field(min_length=1)]
    items: Size


class Rating(Section):
    url: str | None
    model: str | None
    items: Size
    timeout: Positive
    at_once: Size
    request: dict[str, Any]

    @model_validator(mode="after")
    def _names_a_server(self) -> Self:
        if self.url and not re.fullmatch(r"https?://[^\s@?#]+", self.url):
            raise ValueError(
                "the url should be like http://127.0.0.1:8080/v1, with no key or password in it"
            )
        if self.url and not self.model:
            raise ValueError("a url needs a model, as that server names it")
        return self
