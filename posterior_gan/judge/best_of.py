"""Write several replies to each prompt, and keep the one that the judge rates best."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from posterior_gan.common.errors import UserError
from posterior_gan.networks.folder import TrainedModel
from posterior_gan.networks.generation import respond_in_ids
from posterior_gan.networks.hardware import Hardware
from posterior_gan.params.schema import Decoding
from posterior_gan.text.conversation import Prompt
from posterior_gan.text.encoded import Sequences
from posterior_gan.text.vocabulary import END

if TYPE_CHECKING:
    from posterior_gan.judge.model import Judge

_SAMPLING = {"method": "sample", "temperature": 0.7, "top_p": 0.9}


def fitted_judge(name: str | None, hardware: Hardware) -> "Judge":
    """A judge that has `quality`. With no name, the default one."""
    from posterior_gan.judge.model import DEFAULT_MODEL, Judge  # transformers takes seconds.

    judge = Judge(name or DEFAULT_MODEL, hardware)
    if not judge.fitted:
        raise UserError(f"`quality` was not fitted for {name}. Use {DEFAULT_MODEL}.")
    return judge


def best_replies(
    model: TrainedModel,
    judge: "Judge",
    prompts: Sequence[Prompt],
    settings: Decoding,
    count: int,
    seed: int,
) -> list[list[int]]:
    """The best of `count` for each prompt. Unless `settings` samples, its reply is among them."""
    ids = Sequences.of(model.codec.encode(each.turns, "prompt", each.system) for each in prompts)
    rows = []
    if settings.method != "sample":
        rows.append(respond_in_ids(model, ids, settings, seed))
        settings = settings.model_copy(update=_SAMPLING)
    samples = count - len(rows)
    drawn = respond_in_ids(model, ids, settings, seed, samples)
    rows += [drawn[at::samples] for at in range(samples)]

    texts = [list(map(model.codec.decode, row)) for row in rows]
    quality = np.nan_to_num(judge.replies(prompts, texts)["quality"], nan=-np.inf)
    # A reply that ran to the limit wins only if all did.
    ended = np.array([[END in each for each in row] for row in rows])
    best = np.where(ended | ~ended.any(0), quality, -np.inf).argmax(0)
    return [rows[row][at] for at, row in enumerate(best)]
