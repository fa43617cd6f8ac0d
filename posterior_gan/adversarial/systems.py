"""The blocks under `systems` in params.yaml, one class for each reward."""

from typing import Annotated, Literal

from pydantic import Field

from posterior_gan.params.schema import Positive, Section, Share, Size, Weight


class Pretrained(Section):
    """The pretrained generator, as it is."""

    reward: Literal["pretrained"]


class Trained(Section):
    learning_rate_scale: Positive
    teacher_weight: Weight


class Control(Trained):
    reward: Literal["none"]


class Rewarded(Trained):
    reward_weight: Weight
    samples: Size
    temperature: Positive
    curriculum: bool
    learns: bool


class Posterior(Rewarded):
    reward: Literal["posterior"]
    discriminators: Annotated[list[Literal["forward", "backward"]], Field(min_length=1)]
    discount: Share
    surprise_cap: Positive


class PosteriorPlus(Rewarded):
    reward: Literal["posterior_plus"]
    samples: Annotated[int, Field(ge=2)]  # Scores are compared among a query's samples.
    surprise_cap: Positive
    forward_weight: Weight
    backward_weight: Weight
    evidence_clip: Positive
    echo_credit: Share
    repeat_penalty: Weight
    word_weight: Weight
    loop_penalty: Weight
    drift_penalty: Weight
    teacher_clip: Weight


class Adver(Rewarded):
    reward: Literal["classifier"]
    credit: Literal["whole", "monte_carlo", "partial"]
    completions: Size  # Of each prefix, for monte_carlo.


class Novelty(Rewarded):
    reward: Literal["novelty"]
    discount: Share
    surprise_cap: Positive
    baseline: bool


System = Annotated[
    Pretrained | Control | Posterior | PosteriorPlus | Adver | Novelty,
    Field(discriminator="reward"),
]
