"""From a system's block in params.yaml to its settings and its reward.

`reward: NAME` means the file rewards/NAME.py, which has a class `Settings` and one `Reward`.
"""

import inspect
import pkgutil
from importlib import import_module
from types import ModuleType

from pydantic import ValidationError

from posterior_gan.adversarial import rewards
from posterior_gan.adversarial.reward import Context, Reward, Rewarded, System, Trained
from posterior_gan.common.errors import UserError
from posterior_gan.params import PARAMS, Params, explain, hint
from posterior_gan.params.schema import Lstm

_WITHOUT_REWARD: dict[str, type[System]] = {
    "untrained": System,
    "pretrained": System,
    "none": Trained,
}


def load_system(params: Params, name: str) -> System:
    block = params.block(name)
    known = [*_WITHOUT_REWARD, *(each.name for each in pkgutil.iter_modules(rewards.__path__))]
    if (reward := str(block.get("reward"))) not in known:
        raise UserError(
            f"{PARAMS}: systems.{name}.reward: should be one of {', '.join(known)} "
            f"(found {reward!r}).{hint(reward, known)}"
        )
    shape = _WITHOUT_REWARD.get(reward) or _module(reward).Settings
    try:
        return shape.model_validate(block)
    except ValidationError as error:
        of_preset = params.chosen.systems.get(name, {}).keys() & error.errors()[0]["loc"]
        place = f"{params.preset}.systems" if of_preset else "systems"
        raise UserError(explain(error, within=f"{place}.{name}")) from error


def check_systems(params: Params) -> None:
    """Name a fault in any system's block, before time is spent on training."""
    for name in params.systems:
        system = load_system(params, name)
        if name not in params.run or not isinstance(params.chosen.model, Lstm):
            continue
        if getattr(system, "critic_weight", 0):
            raise UserError(
                f"{PARAMS}: systems.{name}.critic_weight: the critic reads a pretrained model, and "
                f"preset {params.preset} has an LSTM. Set it under lm.systems, or to 0."
            )
        if system.reward == "untrained":
            raise UserError(
                f"{PARAMS}: run: {name} is a pretrained model before any training, and preset "
                f"{params.preset} has an LSTM. Use `preset: lm`, or take {name} out of `run`."
            )


def build_reward(system: Trained, context: Context) -> Reward | None:
    if not isinstance(system, Rewarded):
        return None
    module = _module(system.reward)
    found = [
        each
        for _, each in inspect.getmembers(module, inspect.isclass)
        if issubclass(each, Reward) and each.__module__ == module.__name__
    ]
    if len(found) != 1:
        raise UserError(f"{module.__file__} should define one Reward, and has {len(found)}.")
    return found[0](system, context)


def _module(reward: str) -> ModuleType:
    module = import_module(f"{rewards.__name__}.{reward}")
    if not hasattr(module, "Settings"):
        raise UserError(f"{module.__file__} should define Settings, a subclass of Rewarded.")
    return module
