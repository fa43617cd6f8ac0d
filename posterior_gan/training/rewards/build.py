"""The one place that turns a system's block in params.yaml into a reward."""

from posterior_gan.systems import Adver, Novelty, Posterior, PosteriorPlus, Trained
from posterior_gan.training.rewards.adver import AdverReward
from posterior_gan.training.rewards.base import Parts, Reward
from posterior_gan.training.rewards.novelty import NoveltyReward
from posterior_gan.training.rewards.plus import PlusReward
from posterior_gan.training.rewards.posterior import PosteriorReward


def build_reward(system: Trained, parts: Parts) -> Reward | None:
    match system:
        case Posterior():
            return PosteriorReward(system, parts)
        case PosteriorPlus():
            return PlusReward(system, parts)
        case Adver():
            return AdverReward(system, parts)
        case Novelty():
            return NoveltyReward(system, parts)
    return None
