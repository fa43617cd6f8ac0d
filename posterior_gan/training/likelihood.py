"""Train a network by maximum likelihood, and measure it."""

import math

import torch

from posterior_gan.common.errors import UserError
from posterior_gan.networks.protocol import Network, Role
from posterior_gan.networks.rows import nll
from posterior_gan.params.schema import Pretrain, Training
from posterior_gan.text.encoded import EncodedTriples
from posterior_gan.text.vocabulary import PAD
from posterior_gan.training.batches import (
    Batch,
    Batches,
    batch_size,
    derive_seed,
    fixed_batches,
    seed_torch,
)
from posterior_gan.training.checkpoints import Checkpoint, Stateful, resumable_steps
from posterior_gan.training.curves import Curves
from posterior_gan.training.learner import Learner, Measures

# What each network reads, and what it predicts.
COLUMNS: dict[Role, tuple[str, str]] = {
    "generator": ("prompt", "response"),
    "forward": ("response", "future"),
    "backward": ("future", "response"),
}
_WARMUP_SHARE = 0.03
_FORWARD_SHARE = 0.3


def pretrain(
    network: Network,
    role: Role,
    train: EncodedTriples,
    valid: EncodedTriples,
    settings: Pretrain,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> Curves:
    """Leave in `network` the weights that did best on `valid`."""
    curves = Curves("Lower the preset's pretrain.learning_rate in params.yaml.")
    steps = 0
    if continued_share(role, settings) == 0:
        now = perplexity(network, role, valid, settings.valid_triples)
        curves.plot(steps, {"valid_perplexity": now})
    else:
        steps = _train(network, role, train, valid, settings, seed, curves, checkpoint)
    if role != "generator":
        accuracy = pair_accuracy(network, role, valid, settings.valid_triples)
        curves.plot(steps, {"pair_accuracy": accuracy})
    return curves


def _train(
    network: Network,
    role: Role,
    train: EncodedTriples,
    valid: EncodedTriples,
    settings: Pretrain,
    seed: int,
    curves: Curves,
    checkpoint: Checkpoint | None,
) -> int:
    """Gives the number of steps."""
    batches, steps = plan(role, train, settings, seed, network.device)
    learner = Learner(network, settings.clip, settings.weight_decay)
    best, words = learner.weights.copy(), tokens_per_batch(batches, COLUMNS[role][1])

    parts: dict[str, Stateful] = {"learner": learner, "best": best}
    for step in resumable_steps(f"pretrain {role}", steps, parts, curves, checkpoint):
        seed_torch(seed, role, step)
        rate = learning_rate(settings, step, steps)
        curves.add(likelihood_step(learner, network, role, batches[step], words, rate))
        if (step + 1) % settings.log_every == 0 or step + 1 == steps:
            now = perplexity(network, role, valid, settings.valid_triples)
            if now < min(curves.values("valid_perplexity"), default=math.inf):
                best.load_state_dict(learner.weights.state_dict())
            curves.plot(step + 1, {"valid_perplexity": now})

    lowest = min(curves.values("valid_perplexity"))
    if lowest > 2 * network.vocabulary_size:
        raise UserError(
            f"Training diverged: the best validation perplexity is {lowest:.3g}, worse than "
            f"guessing. {curves.remedy}"
        )
    learner.weights.load_state_dict(best.state_dict())
    return steps


def plan(
    role: Role, train: EncodedTriples, settings: Pretrain, seed: int, device: torch.device
) -> tuple[Batches, int]:
    """The batches, and how many steps are taken."""
    tokens = settings.batch_tokens if role == "generator" else None  # The others read no prompt.
    batches = Batches(
        train,
        batch_size(train, settings.batch, tokens),
        COLUMNS[role][0],
        derive_seed(seed, role),
        device,
        need_future=role != "generator",
        cut_share=settings.cut_share,
    )
    steps = min(math.ceil(settings.epochs * batches.per_epoch), settings.max_steps)
    return batches, math.ceil((continued_share(role, settings) or 1) * steps)


def continued_share(role: Role, settings: Pretrain) -> float | None:
    """For a network that starts from the pretrained generator, its share of the steps."""
    if role == "generator":
        return None
    assert settings.discriminator_share != "auto", "`with_share` comes first."
    return settings.discriminator_share


def with_share(settings: Pretrain, role: Role, one_sided: bool) -> Pretrain:
    """`auto` trains the forward discriminator where the generator learnt no turn of a user."""
    if settings.discriminator_share != "auto":
        return settings
    share = _FORWARD_SHARE if one_sided and role == "forward" else 0
    return settings.model_copy(update={"discriminator_share": share})


def likelihood_step(
    learner: Learner, network: Network, role: Role, batch: Batch, words: float, rate: float
) -> Measures:
    source, target = (getattr(batch, column) for column in COLUMNS[role])
    return learner.step(lambda: nll(network, source, target, True).sum() / words, rate)


def tokens_per_batch(batches: Batches, column: str) -> float:
    """The tokens to be learnt in an average batch.

    Dividing a loss by each batch's own count would make the words of short batches weigh more.
    """
    return batches.size * float(getattr(batches.triples, column).learnt[batches.usual_rows].mean())


def learning_rate(settings: Training, step: int, steps: int) -> float:
    if settings.schedule == "constant":
        return settings.learning_rate
    warmup = min(1.0, (step + 1) / (_WARMUP_SHARE * steps))
    return settings.learning_rate * warmup * (1 + math.cos(math.pi * step / steps)) / 2


@torch.no_grad()
def perplexity(network: Network, role: Role, triples: EncodedTriples, limit: int) -> float:
    source, target = COLUMNS[role]
    sums, counts = [], []
    for batch in fixed_batches(triples, limit, target, network.device):
        sums.append(nll(network, getattr(batch, source), getattr(batch, target)).sum())
        counts.append((getattr(batch, target) != PAD).sum())
    return float((torch.stack(sums).sum() / torch.stack(counts).sum()).exp())


@torch.no_grad()
def pair_accuracy(network: Network, role: Role, triples: EncodedTriples, limit: int) -> float:
    """How often a target is likelier after its own source than after another dialogue's."""
    source, target = COLUMNS[role]
    wins = []
    for batch in fixed_batches(triples, limit, target, network.device):
        true, other = (
            nll(network, getattr(given, source), getattr(batch, target)).sum(1)
            for given in (batch, batch.mismatched())
        )
        wins.append(((other - true).sign() + 1) / 2)
    return float(torch.cat(wins).mean())
