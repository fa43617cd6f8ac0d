"""The one place that turns a system's block in params.yaml into a reward."""

from posterior_gan.adversarial.rewards.adver import AdverReward
from posterior_gan.adversarial.rewards.base import Parts, Reward
from posterior_gan.adversarial.rewards.novelty import NoveltyReward
from posterior_gan.adversarial.rewards.plus import PlusReward
from posterior_gan.adversarial.rewards.posterior import PosteriorReward
from posterior_gan.adversarial.systems import Adver, Novelty, Posterior, PosteriorPlus, Trained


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
